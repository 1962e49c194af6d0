# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.74.1", "anyio==4.16.0", "httpx2==2.18.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio
import json
from collections import defaultdict

from openai import AsyncOpenAI
from stand_ins.server import serve


def completion(req, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", **message},
        "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
    }
    return 200, {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": req["model"],
        "choices": [choice],
    }


def model(req):
    waiting = []
    for message in [*req["messages"], {"role": "end"}]:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        elif waiting:
            text = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            return 400, {
                "error": {
                    "message": text + ", ".join(waiting),
                    "type": "invalid_request_error",
                    "param": "messages",
                    "code": None,
                }
            }
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if "Where" in req["messages"][-1]["content"]:
        call = {
            "id": "call_Zr81kQw0pLx4Tn6BvYc2HdJe",
            "type": "function",
            "function": {"name": "track", "arguments": '{"order": "A-17"}'},
        }
        return completion(req, content=None, tool_calls=[call])
    return completion(req, content="It arrives on Monday.")


client = AsyncOpenAI(base_url=f"{serve(model)}/v1", api_key="sk-local")
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "track",
            "parameters": {"type": "object", "properties": {"order": {"type": "string"}}},
        },
    }
]
chats = defaultdict(list)
typing = asyncio.Event()


async def track(order):
    typing.set()
    await asyncio.sleep(1.5)
    return f"{order}: in transit"


async def on_message(chat_id, text):
    history = chats[chat_id]
    history.append({"role": "user", "content": text})
    while True:
        reply = await client.chat.completions.create(model="gpt-4.1", messages=history, tools=TOOLS)
        message = reply.choices[0].message
        history.append(message.model_dump(exclude_none=True))
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = await track(**json.loads(call.function.arguments))
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def main():
    first = asyncio.create_task(on_message(42, "Where is order A-17?"))
    await typing.wait()
    second = asyncio.create_task(on_message(42, "I need it by Tuesday."))
    print(await asyncio.gather(first, second))


asyncio.run(main())
