# /// script
# requires-python = "==3.12.*"
# dependencies = ["fastmcp==2.10.6", "pydantic==2.12.0"]
#
# [tool.uv]
# exclude-newer = "2025-10-10T00:00:00Z"
# ///
import asyncio

from fastmcp import Client, FastMCP

orders = FastMCP("orders")


@orders.tool
def order_status(order_id: str) -> str:
    return f"{order_id}: shipped"


async def main():
    async with Client(orders) as client:
        print((await client.call_tool("order_status", {"order_id": "A-17"})).data)


asyncio.run(main())
