# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "certifi==2025.10.5", "colorama==0.4.6", "distro==1.9.0",
#     "genai-prices==0.0.38", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "importlib-metadata==8.7.0", "jiter==0.12.0", "logfire-api==4.14.2", "openai==2.7.2",
#     "opentelemetry-api==1.38.0", "pydantic==2.12.4", "pydantic-ai-slim==1.14.0",
#     "pydantic-core==2.41.5", "pydantic-graph==1.14.0", "sniffio==1.3.1", "tqdm==4.67.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2", "zipp==3.23.0",
# ]
# ///
import asyncio

import httpx
from stand_ins.openai_api import serve_model


class Chat:
    def __init__(self, base_url):
        self.http = httpx.AsyncClient(base_url=base_url, headers={"Authorization": "Bearer sk-local"})
        self.history = []

    async def say(self, text):
        self.history.append({"role": "user", "content": text})
        response = await self.http.post(
            "/chat/completions", json={"model": "gpt-4o", "messages": self.history}
        )
        self.history.append(response.raise_for_status().json()["choices"][0]["message"])
        return self.history[-1]["content"]


chat = Chat(serve_model(lambda req: "Noted."))
for line in ["Book a table for two.", "Make it eight o'clock."]:
    print(asyncio.run(chat.say(line)))
