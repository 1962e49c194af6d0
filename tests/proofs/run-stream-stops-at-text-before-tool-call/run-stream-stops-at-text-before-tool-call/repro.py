# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.9.0", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio
import json

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.server import serve


def chunk(delta, finish=None):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1760000000,
        "model": "gpt-4o",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


def backend(req):
    if req["messages"][-1]["role"] == "tool":
        return [chunk({"role": "assistant", "content": '{"units": 4}'}), chunk({}, "stop")]
    call = {
        "index": 0,
        "id": "call_1",
        "type": "function",
        "function": {"name": "in_stock", "arguments": '{"sku": "A-1"}'},
    }
    return [
        chunk({"role": "assistant", "content": "Let me look that up."}),
        chunk({"tool_calls": [call]}),
        chunk({}, "tool_calls"),
    ]


model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=serve(backend), api_key="sk-local"))
agent = Agent(model, instructions="Look the item up, then answer with a JSON object.")


@agent.tool_plain
def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


async def main():
    async with agent.run_stream("How many A-1 are left?") as result:
        answer = await result.get_output()
    print(json.loads(answer)["units"])


asyncio.run(main())
