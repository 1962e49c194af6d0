# /// script
# requires-python = "==3.12.*"
# dependencies = ["anyio==4.11.0"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio
from contextlib import AsyncExitStack

import anyio


async def main():
    connections = [AsyncExitStack(), AsyncExitStack()]
    for connection in connections:
        connection.enter_context(anyio.CancelScope())
    closed = 0
    for opened in connections:
        await opened.aclose()
        closed += 1
    assert closed == 2


asyncio.run(main())
