# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_ins.openai_api import completion
from stand_ins.server import serve


def backend(req):
    results = sum(m["role"] == "tool" for m in req["messages"])
    if results < 2:
        return completion(req, call=("in_stock", {"sku": ["A-1", "B-2"][results]}))
    return completion(req, "Four of each.")


def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


async def main():
    client = OpenAIChatCompletionClient(model="gemini-2.0-flash", api_key="local", base_url=serve(backend))
    agent = AssistantAgent("clerk", client, tools=[in_stock], reflect_on_tool_use=True)
    print((await agent.run(task="How many A-1 and B-2 are left?")).messages[-1].content)
    await client.close()


asyncio.run(main())
