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
from contextlib import contextmanager
from contextvars import ContextVar

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from openai import OpenAI
from stand_ins.openai_api import serve_model

client = OpenAI(base_url=serve_model(lambda req: "First.\nSecond.\n"), api_key="sk-local")
conversation = ContextVar("conversation", default=None)
app = FastAPI()


@contextmanager
def conversation_scope(name):
    token = conversation.set(name)
    try:
        yield
    finally:
        conversation.reset(token)


def answer(name, question):
    with conversation_scope(name):
        messages = [{"role": "user", "content": question}]
        for chunk in client.chat.completions.create(model="gpt-4o", messages=messages, stream=True):
            yield chunk.choices[0].delta.content or ""


@app.get("/conversations/{name}")
async def chat(name: str, q: str):
    return StreamingResponse(answer(name, q), media_type="text/plain")


response = TestClient(app).get("/conversations/c42", params={"q": "List two things."})
print(response.text)
