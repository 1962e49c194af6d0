# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.3.2", "openai==1.109.1"]
#
# [tool.uv]
# exclude-newer = "2025-10-20T00:00:00Z"
# ///
import asyncio

from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from stand_ins.server import serve

set_tracing_disabled(True)


stored = []


def model(req):
    if "model" not in req:
        return 200, {"id": "conv_68d3a1", "object": "conversation", "created_at": 1, "metadata": {}}
    known = {item["id"] for item in stored if "id" in item}
    for item in req["input"]:
        if item.get("id") in known:
            text = f"Duplicate item found with id {item['id']}. Remove duplicate items from your input and try again."
            return 400, {
                "error": {"message": text, "type": "invalid_request_error", "param": "input", "code": None}
            }
    if req["input"][-1].get("type") == "function_call_output":
        out = {
            "type": "message",
            "id": "msg_68d3a1c7",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": "14 units.", "annotations": []}],
        }
    else:
        out = {
            "type": "function_call",
            "id": "fc_68d3a1b94e208190",
            "call_id": "call_7Qx1",
            "name": "stock",
            "arguments": '{"sku": "A-1"}',
            "status": "completed",
        }
    stored.extend([*req["input"], out])
    return 200, {
        "id": f"resp_{len(stored)}",
        "object": "response",
        "created_at": 1,
        "model": req["model"],
        "status": "completed",
        "output": [out],
    }


@function_tool
def stock(sku: str) -> str:
    """Units in the warehouse."""
    return f"{sku}: 14"


async def main():
    client = AsyncOpenAI(base_url=f"{serve(model)}/v1", api_key="sk-local")
    agent = Agent(name="Stock clerk", model=OpenAIResponsesModel("gpt-4.1", client), tools=[stock])
    conversation = await client.conversations.create()
    result = await Runner.run(agent, "How many A-1 are left?", conversation_id=conversation.id)
    print(result.final_output)


asyncio.run(main())
