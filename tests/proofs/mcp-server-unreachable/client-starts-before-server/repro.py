# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anyio==4.11.0",
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "starlette==0.50.0",
#     "uvicorn==0.38.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import socket

import uvicorn
from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client
from mcp.server.fastmcp import FastMCP

port = socket.socket()
port.bind(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(FastMCP(log_level="ERROR").streamable_http_app(), log_level="error"))


async def main():
    async with streamablehttp_client(f"http://127.0.0.1:{port.getsockname()[1]}/mcp") as (read, write, _):
        async with ClientSession(read, write) as session:
            print(await session.initialize())


asyncio.run(main())
