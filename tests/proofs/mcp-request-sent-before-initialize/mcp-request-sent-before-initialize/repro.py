# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.28.1", "anyio==4.14.2", "httpx==0.28.1", "starlette==1.3.1", "uvicorn==0.51.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///
import asyncio
import sys
from contextlib import AsyncExitStack
from datetime import timedelta

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

SERVER = """
from mcp.server.fastmcp import FastMCP

app = FastMCP("orders", log_level="ERROR")


@app.tool()
def order_status(order_id: str) -> str:
    return f"{order_id}: shipped"


app.run()
"""


class Orders:
    async def connect(self, stack):
        params = StdioServerParameters(command=sys.executable, args=["-c", SERVER])
        read, write = await stack.enter_async_context(stdio_client(params))
        self.session = await stack.enter_async_context(ClientSession(read, write, timedelta(seconds=30)))

    async def status(self, order_id):
        result = await self.session.call_tool("order_status", {"order_id": order_id})
        return result.content[0].text


async def main():
    async with AsyncExitStack() as stack:
        orders = Orders()
        await orders.connect(stack)
        print(await orders.status("A-17"))


asyncio.run(main())
