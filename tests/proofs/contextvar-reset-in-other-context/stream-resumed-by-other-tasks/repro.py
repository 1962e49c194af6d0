# /// script
# requires-python = "==3.12.*"
# dependencies = []
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio
from contextvars import ContextVar

span = ContextVar("span")


async def words():
    token = span.set("reply")
    yield "Hello"
    span.reset(token)


async def main():
    stream, seen = words(), []

    async def pull():
        return await anext(stream, None)

    while word := await asyncio.create_task(pull()):
        seen.append(word)
    assert seen == ["Hello"]


asyncio.run(main())
