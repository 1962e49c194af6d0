# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from agents import Agent, OpenAIResponsesModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI
from stand_ins.server import serve

set_tracing_disabled(True)


def response(req, item, number=1):
    usage = {
        "input_tokens": 20,
        "output_tokens": 8,
        "total_tokens": 28,
        "input_tokens_details": {"cached_tokens": None},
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


client = AsyncOpenAI(base_url=serve(lambda req: response(req, say("Lisbon."))), api_key="sk-local")
agent = Agent(name="Guide", model=OpenAIResponsesModel("gemini-2.5-flash", client))
print(Runner.run_sync(agent, "What is the capital of Portugal?").final_output)
