# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.28.1", "anyio==4.14.2", "httpx==0.28.1", "starlette==1.3.1", "uvicorn==0.51.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///
import asyncio
import subprocess
import sys
from datetime import timedelta

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.server.fastmcp import FastMCP

COUNTER = """
import sys
names = sys.argv[1:]
if not sys.stdin.isatty():
    names += sys.stdin.read().split()
print(len(names), "files checked")
"""


def serve():
    server = FastMCP("checks", log_level="WARNING")

    @server.tool()
    def check_files(paths: list[str]) -> str:
        done = subprocess.run([sys.executable, "-c", COUNTER, *paths], capture_output=True, text=True)
        return done.stdout.strip()

    server.run()


async def main():
    params = StdioServerParameters(command=sys.executable, args=[__file__, "serve"])
    async with stdio_client(params) as (read, write):
        async with ClientSession(read, write) as session:
            await session.initialize()
            result = await session.call_tool(
                "check_files", {"paths": ["a.md", "b.md"]}, read_timeout_seconds=timedelta(seconds=3)
            )
    print(result.content[0].text)


if sys.argv[1:] == ["serve"]:
    serve()
else:
    asyncio.run(main())
