# /// script
# requires-python = "==3.14.*"
# dependencies = ["openai==2.6.1", "pydantic==2.12.4"]
# [tool.uv]
# exclude-newer = "2025-11-15T00:00:00Z"
# ///

from openai import OpenAI
from stand_ins.server import serve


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


def backend(req):
    done = response(req, say("Lisbon."))
    return [
        {
            "type": "response.output_text.delta",
            "item_id": "msg_1",
            "output_index": 0,
            "content_index": 0,
            "delta": "Lisbon.",
            "sequence_number": 0,
        },
        {"type": "response.completed", "response": done, "sequence_number": 1},
    ]


client = OpenAI(base_url=serve(backend), api_key="sk-local")
for event in client.responses.create(model="gpt-4o", input="What is the capital of Portugal?", stream=True):
    if event.type == "response.output_text.delta":
        print(event.delta)
