# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.7.0", "certifi==2024.12.14", "distro==1.9.0", "h11==0.14.0",
#     "httpcore==1.0.7", "httpx==0.28.1", "idna==3.10", "jiter==0.8.2", "openai==1.54.4",
#     "pydantic==2.10.3", "pydantic-core==2.27.1", "sniffio==1.3.1", "tqdm==4.67.1",
#     "typing-extensions==4.12.2",
# ]
# ///

from openai import OpenAI
from stand_ins.openai_api import serve_model


class Assistant:
    def __init__(self, base_url):
        self.client = OpenAI(base_url=base_url, api_key="sk-local")

    def ask(self, question):
        reply = self.client.chat.completions.create(
            model="gpt-4o", messages=[{"role": "user", "content": question}]
        )
        return reply.choices[0].message.content


answer = Assistant(serve_model(lambda req: "We open at nine.")).ask("When do you open?")
print(answer)
