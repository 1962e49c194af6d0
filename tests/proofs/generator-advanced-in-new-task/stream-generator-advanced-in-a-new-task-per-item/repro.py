# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==2.82.0", "openai==3.74.1", "anyio==4.16.0"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio
import json

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.server import serve


def chunks(req, text):
    steps = [({"role": "assistant", "content": word + " "}, None) for word in text.split()] + [({}, "stop")]
    base = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": req["model"]}
    events = [
        json.dumps({**base, "choices": [{"index": 0, "delta": d, "finish_reason": f}]}) for d, f in steps
    ]
    return 200, "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])


base = serve(lambda req: chunks(req, "Your parcel leaves the depot on Monday."))
agent = Agent(OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(base_url=f"{base}/v1", api_key="sk-local")))


async def answer(question):
    async with agent.run_stream(question) as result:
        async for text in result.stream_text(delta=True, debounce_by=None):
            yield f"data: {text}"


async def with_keepalive(events, interval=15):
    while True:
        pending = asyncio.ensure_future(anext(events, None))
        while not (await asyncio.wait([pending], timeout=interval))[0]:
            yield ": ping"
        if (event := pending.result()) is None:
            return
        yield event


async def main():
    async for line in with_keepalive(answer("Where is my parcel?")):
        print(line)


asyncio.run(main())
