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

from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", description="Stock levels for the shop")


@server.tool()
def stock(item: str) -> int:
    return 4


tools = asyncio.run(server.list_tools())
print([tool.name for tool in tools])
