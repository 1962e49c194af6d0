# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.12.1", "certifi==2026.2.25", "distro==1.9.0", "h11==0.16.0",
#     "httpcore==1.0.9", "httpx==0.28.1", "idna==3.11", "jiter==0.13.0", "openai==2.24.0",
#     "pydantic==2.10.6", "pydantic-core==2.27.2", "sniffio==1.3.1", "tqdm==4.67.3",
#     "typing-extensions==4.15.0",
# ]
# ///
import logging
import os

from openai import OpenAI
from stand_ins.openai_api import serve_model

logging.basicConfig(level=logging.DEBUG, filename=os.devnull)


client = OpenAI(base_url=serve_model(lambda req: "Bonjour"), api_key="sk-local")
reply = client.chat.completions.create(
    model="gpt-4o", messages=[{"role": "user", "content": "Translate: hello"}]
)
print(reply.choices[0].message.content)
