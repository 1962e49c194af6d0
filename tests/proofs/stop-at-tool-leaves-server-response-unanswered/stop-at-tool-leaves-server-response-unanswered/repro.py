# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from stand_ins.server import serve

set_tracing_disabled(True)


def response(req, item, number=1):
    usage = {
        "input_tokens": 20,
        "output_tokens": 8,
        "total_tokens": 28,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1760000000,
        "model": req["model"],
        "status": "completed",
        "output": [item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
    }


def say(text):
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }


stored = {}


def backend(req):
    before = stored.get(req.get("previous_response_id"), {})
    answered = {item.get("call_id") for item in req["input"] if item.get("type") == "function_call_output"}
    if before.get("type") == "function_call" and before["call_id"] not in answered:
        return 400, {
            "error": {
                "message": f"No tool output found for function call {before['call_id']}.",
                "type": "invalid_request_error",
                "param": "input",
                "code": None,
            }
        }
    item = (
        say("You are welcome.")
        if stored
        else {
            "type": "function_call",
            "id": "fc_1",
            "call_id": "call_Qm81xT",
            "name": "in_stock",
            "arguments": '{"sku": "A-1"}',
        }
    )
    reply = response(req, item, len(stored) + 1)
    stored[reply["id"]] = item
    return reply


@function_tool
def in_stock(sku: str) -> str:
    """Units on the shelf."""
    return "4 units"


model = OpenAIResponsesModel("gpt-4o", AsyncOpenAI(base_url=serve(backend), api_key="sk-local"))
agent = Agent(name="Clerk", model=model, tools=[in_stock], tool_use_behavior="stop_on_first_tool")
first = Runner.run_sync(agent, "How many A-1 are left?")
print(first.final_output)
second = Runner.run_sync(agent, "Thanks.", previous_response_id=first.last_response_id)
print(second.final_output)
