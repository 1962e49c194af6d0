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

tools = FastMCP("shop", log_level="ERROR", stateless_http=True, json_response=True)


@tools.tool()
def stock(item: str) -> int:
    return 4


async def main():
    http = httpx.AsyncClient(transport=httpx.ASGITransport(tools.streamable_http_app()))
    async with (
        tools.session_manager.run(),
        streamable_http_client("http://shop.test/mcp", http_client=http) as (read, write, _),
    ):
        async with ClientSession(read, write) as session:
            await session.initialize()
            result = await session.call_tool("stock", {"item": "kettle"})
    print(result.content[0].text)


asyncio.run(main())
