# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==2.0.0"]
# [tool.uv]
# exclude-newer = "2026-08-01T00:00:00Z"
# ///
import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


def serve():
    from mcp.server.fastmcp import FastMCP

    server = FastMCP("calendar")

    @server.tool()
    def next_meeting() -> str:
        return "Planning, 10:00"

    server.run()


async def main():
    params = StdioServerParameters(command=sys.executable, args=[__file__, "serve"])
    with open(os.devnull, "w") as log:
        async with stdio_client(params, errlog=log) as (read, write):
            async with ClientSession(read, write) as session:
                await session.initialize()
                result = await session.call_tool("next_meeting", {})
    print(result.content[0].text)


if sys.argv[1:] == ["serve"]:
    serve()
else:
    asyncio.run(main())
