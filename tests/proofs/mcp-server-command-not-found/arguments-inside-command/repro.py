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
import sys
from datetime import timedelta

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server.fastmcp import FastMCP


async def main():
    server = StdioServerParameters(command=f"{sys.executable} -u", args=[__file__, "serve"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print(await session.call_tool("order_status", {}, read_timeout_seconds=timedelta(seconds=5)))


def order_status() -> str:
    return "shipped"


if "serve" in sys.argv:
    app = FastMCP(log_level="ERROR")
    app.add_tool(order_status)
    app.run()
else:
    asyncio.run(main())
