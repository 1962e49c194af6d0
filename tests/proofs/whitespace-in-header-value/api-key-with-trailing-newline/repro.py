# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-doc==0.0.4", "annotated-types==0.7.0", "anyio==4.11.0", "certifi==2025.10.5",
#     "distro==1.9.0", "fastapi==0.121.1", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "jiter==0.12.0", "openai==2.7.2", "pydantic==2.12.4", "pydantic-core==2.41.5",
#     "sniffio==1.3.1", "starlette==0.49.3", "tqdm==4.67.1", "typing-extensions==4.15.0",
#     "typing-inspection==0.4.2",
# ]
# ///
import tempfile
from pathlib import Path

from openai import OpenAI
from stand_ins.openai_api import serve_model


def read_secret(folder, name):
    return Path(folder, name).read_text()


with tempfile.TemporaryDirectory() as secrets:
    with open(Path(secrets, "openai"), "w") as file:
        print("sk-local", file=file)
    client = OpenAI(base_url=serve_model(lambda req: "pong"), api_key=read_secret(secrets, "openai"))

reply = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "ping"}])
print(reply.choices[0].message.content)
