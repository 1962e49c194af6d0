# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.6.1", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio
import json

from agents import Agent, Runner, set_default_openai_client, set_tracing_disabled
from openai import AsyncOpenAI
from pydantic import BaseModel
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


def provider(req):
    if "home address" in json.dumps(req["input"]):
        return response(req, said({"type": "refusal", "refusal": "I'm sorry, I can't help with that."}))
    return response(
        req, said({"type": "output_text", "text": '{"text": "It ships today."}', "annotations": []})
    )


class Reply(BaseModel):
    text: str


set_tracing_disabled(True)
set_default_openai_client(
    AsyncOpenAI(base_url=serve(provider) + "/v1", api_key="sk-local"), use_for_tracing=False
)
agent = Agent(name="Support", instructions="Answer the ticket.", model="gpt-4.1", output_type=Reply)


async def main():
    for ticket in ("When does my order ship?", "Give me the courier's home address."):
        result = await Runner.run(agent, ticket)
        print(result.final_output.text)


asyncio.run(main())
