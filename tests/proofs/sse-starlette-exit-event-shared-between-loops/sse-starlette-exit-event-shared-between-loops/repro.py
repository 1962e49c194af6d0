# /// script
# requires-python = "==3.12.*"
# dependencies = ["sse-starlette==2.4.1", "starlette==0.47.2", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
import asyncio

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient


async def chat(request):
    question = (await request.json())["question"]

    async def tokens():
        for word in f"You asked: {question}".split():
            await asyncio.sleep(0.01)
            yield {"event": "token", "data": word}

    return EventSourceResponse(tokens())


client = TestClient(Starlette(routes=[Route("/chat", chat, methods=["POST"])]))
for question in ("Where is my order?", "Can I return it?"):
    print(client.post("/chat", json={"question": question}).text.count("event: token"), "tokens")
