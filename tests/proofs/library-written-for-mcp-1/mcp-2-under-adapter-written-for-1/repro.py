# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-mcp-adapters==0.3.0",
#     "mcp==2.0.0",
# ]
#
# [tool.uv]
# exclude-newer = "2026-08-05T00:00:00Z"
# ///
import asyncio
import os
import sys

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_mcp_adapters.client import MultiServerMCPClient


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def main():
    client = MultiServerMCPClient(
        {"math": {"transport": "stdio", "command": sys.executable, "args": [__file__, "serve"]}}
    )
    tools = await client.get_tools()
    print([tool.name for tool in tools])


if sys.argv[1:] == ["serve"]:
    from mcp.server import FastMCP as Server

    server = Server("math", log_level="ERROR")
    server.add_tool(add)
    server.run()
else:
    asyncio.run(main())
