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

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server.fastmcp import FastMCP


def stock(item: str) -> int:
    return 4


servers = [FastMCP("shop", log_level="ERROR", json_response=True) for _ in range(2)]
apps = [server.streamable_http_app() for server in servers]
posts = []


async def ingress(scope, receive, send):
    if scope["method"] == "POST":
        posts.append(scope["path"])
    await apps[(len(posts) - 1) // 2 % 2](scope, receive, send)


async def main():
    for server in servers:
        server.add_tool(stock)
    http = httpx.AsyncClient(transport=httpx.ASGITransport(ingress))
    async with servers[0].session_manager.run(), servers[1].session_manager.run():
        async with streamable_http_client("http://127.0.0.1:8000/mcp", http_client=http) as (read, write, _):
            async with ClientSession(read, write) as session:
                await session.initialize()
                return await session.call_tool("stock", {"item": "kettle"})


result = asyncio.run(main())
print(result.content[0].text)
