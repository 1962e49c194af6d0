# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.9.0", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import completion
from stand_ins.server import serve

URL = serve(lambda req: completion(req, "billing"), keep_alive=True)


async def classify(ticket):
    provider = OpenAIProvider(base_url=URL, api_key="sk-local")
    provider.client.max_retries = 0
    agent = Agent(OpenAIChatModel("gpt-4o", provider=provider), instructions="Name the team for this ticket.")
    return (await agent.run(ticket)).output


for ticket in ("I was charged twice.", "My invoice is missing."):
    print(asyncio.run(classify(ticket)))
