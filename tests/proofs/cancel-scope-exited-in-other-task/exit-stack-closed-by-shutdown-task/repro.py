# /// script
# requires-python = "==3.12.*"
# dependencies = ["anyio==4.11.0"]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
from contextlib import AsyncExitStack

import anyio


async def main():
    stack = AsyncExitStack()
    await stack.enter_async_context(anyio.create_task_group())
    await asyncio.shield(stack.aclose())


asyncio.run(main())
