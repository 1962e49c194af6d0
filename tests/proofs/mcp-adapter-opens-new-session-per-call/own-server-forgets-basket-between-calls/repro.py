# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///
import asyncio
import sys

from langchain_mcp_adapters.client import MultiServerMCPClient
from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="ERROR")
baskets = {}


@server.tool()
def pick(customer: str, item: str) -> str:
    baskets[customer] = item
    return "Picked."


@server.tool()
def pay(customer: str) -> str:
    return f"Paid for {baskets[customer]}."


async def buy(tools):
    by_name = {tool.name: tool for tool in tools}
    await by_name["pick"].ainvoke({"customer": "kim", "item": "kettle"})
    print(await by_name["pay"].ainvoke({"customer": "kim"}))


async def main():
    shop = {"transport": "stdio", "command": sys.executable, "args": [__file__, "serve"]}
    client = MultiServerMCPClient({"shop": shop})
    await buy(await client.get_tools())


if sys.argv[1:] == ["serve"]:
    server.run()
else:
    asyncio.run(main())
