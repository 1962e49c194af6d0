# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
#     "pydantic-ai-slim[openai]==1.14.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

agent = Agent(TestModel(custom_output_text="billing"))


def classify(text):
    return agent.run_sync(text).output


async def handle(ticket):
    return {"id": ticket["id"], "queue": classify(ticket["text"])}


result = asyncio.run(handle({"id": 1, "text": "I was charged twice"}))
print(result)
