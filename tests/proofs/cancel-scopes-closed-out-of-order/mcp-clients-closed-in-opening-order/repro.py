# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anyio==4.11.0",
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "starlette==0.50.0",
#     "uvicorn==0.38.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


class Client:
    async def connect(self, script):
        self.stack = AsyncExitStack()
        params = StdioServerParameters(command=sys.executable, args=[script])
        read, write = await self.stack.enter_async_context(stdio_client(params))
        self.session = await self.stack.enter_async_context(ClientSession(read, write))
        await self.session.initialize()


async def main():
    clients, names = [Client(), Client()], []
    for client in clients:
        await client.connect("shop.py")
        names += [tool.name for tool in (await client.session.list_tools()).tools]
    for client in clients:
        await client.stack.aclose()
    return names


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
