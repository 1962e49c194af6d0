# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.6.1", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio

from agents import Agent, Runner, handoff, set_default_openai_client, set_tracing_disabled
from agents.extensions.handoff_filters import remove_all_tools
from openai import AsyncOpenAI
from stand_ins.server import serve


def response(req, item, id="resp_1"):
    head = {
        "id": id,
        "object": "response",
        "created_at": 1767000000,
        "model": req["model"],
        "status": "completed",
    }
    return 200, {**head, "output": [item], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}


def said(part):
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}


stored = []


def provider(req):
    items = (stored if req.get("conversation") else []) + req["input"]
    answered = {item["call_id"] for item in items if item.get("type") == "function_call_output"}
    for item in items:
        if item.get("type") == "function_call" and item["call_id"] not in answered:
            text = f"No tool output found for function call {item['call_id']}."
            return 400, {
                "error": {"message": text, "type": "invalid_request_error", "param": "input", "code": None}
            }
    if req.get("tools"):
        out = {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "call_Zk81",
            "name": req["tools"][0]["name"],
            "arguments": "{}",
        }
    else:
        out = said({"type": "output_text", "text": "Your refund is on its way.", "annotations": []})
    stored[:] = [*items, out]
    return response(req, out)


set_tracing_disabled(True)
set_default_openai_client(
    AsyncOpenAI(base_url=serve(provider) + "/v1", api_key="sk-local"), use_for_tracing=False
)
refunds = Agent(name="Refunds", instructions="Handle refunds.", model="gpt-4.1")
triage = Agent(name="Triage", model="gpt-4.1", handoffs=[handoff(refunds, input_filter=remove_all_tools)])


async def main():
    result = await Runner.run(triage, "I want my money back.", conversation_id="conv_68f1")
    print(result.final_output)


asyncio.run(main())
