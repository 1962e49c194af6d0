# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.21.0"]
#
# [tool.uv]
# exclude-newer = "2025-11-10T00:00:00Z"
# ///
import asyncio
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server.fastmcp import FastMCP


async def main():
    params = StdioServerParameters(command=sys.executable, args=["servers/desk.py", "serve"])
    async with stdio_client(params) as streams, ClientSession(*streams) as session:
        assert (await session.initialize()).serverInfo.name == "desk"


if sys.argv[1:]:
    FastMCP("desk").run()
else:
    asyncio.run(main())
