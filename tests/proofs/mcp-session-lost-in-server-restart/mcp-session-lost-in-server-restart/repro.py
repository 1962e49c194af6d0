# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "mcp==1.28.1",
# ]
#
# [tool.uv]
# exclude-newer = "2026-07-27T00:00:00Z"
# ///
import asyncio
import socket
import subprocess
import sys

import uvicorn
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server.fastmcp import FastMCP


def stock(item: str) -> int:
    return 4


def deploy(listener):
    fd = listener.fileno()
    return subprocess.Popen([sys.executable, __file__, str(fd)], pass_fds=[fd], stderr=subprocess.DEVNULL)


async def main():
    listener = socket.create_server(("127.0.0.1", 0))
    process = deploy(listener)
    try:
        async with (
            streamable_http_client(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp") as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            await session.call_tool("stock", {"item": "kettle"})
            process.kill()
            process.wait()
            process = deploy(listener)
            result = await session.call_tool("stock", {"item": "toaster"})
            print(result.content[0].text)
    finally:
        process.kill()


if sys.argv[1:]:
    server = FastMCP("shop", json_response=True)
    server.add_tool(stock)
    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
else:
    asyncio.run(main())
