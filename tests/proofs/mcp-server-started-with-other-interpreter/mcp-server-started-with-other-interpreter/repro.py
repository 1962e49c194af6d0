# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anyio==4.11.0",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-mcp-adapters==0.1.12",
#     "langgraph==1.0.3",
#     "mcp==1.21.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import os
from pathlib import Path

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_mcp_adapters.client import MultiServerMCPClient

SERVICE_ENV = {"PATH": "/usr/bin:/bin", "SHOP_REGION": "eu"}


async def main():
    shop = {"transport": "stdio", "command": "python3", "args": ["shop.py"], "env": SERVICE_ENV}
    return [tool.name for tool in await MultiServerMCPClient({"shop": shop}).get_tools()]


Path("shop.py").write_text("""
from mcp.server.fastmcp import FastMCP
server = FastMCP("shop", log_level="ERROR")
@server.tool()
def stock(item: str) -> int:
    return 4
server.run()
""")
names = asyncio.run(main())
print(names)
