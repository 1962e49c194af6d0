# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==2.4.0", "anyio==4.16.0", "httpx2==2.18.1", "starlette==1.11.2", "uvicorn==0.58.0"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio
import socket
import threading
import time

import httpx2
import uvicorn
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import MCPServer

warehouse = MCPServer("warehouse", log_level="CRITICAL")


@warehouse.tool()
async def revenue(quarter: str) -> str:
    await asyncio.sleep(5.6)
    return f"{quarter}: 1.4M"


def serve(app):
    sock = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    threading.Thread(target=server.run, args=([sock],), daemon=True).start()
    while not server.started:
        time.sleep(0.02)
    return f"http://127.0.0.1:{sock.getsockname()[1]}"


async def main(base):
    async with httpx2.AsyncClient(headers={"Authorization": "Bearer local"}) as http:
        async with streamable_http_client(f"{base}/mcp", http_client=http) as (read, write):
            async with ClientSession(read, write, read_timeout_seconds=120) as session:
                await session.initialize()
                result = await session.call_tool("revenue", {"quarter": "Q3"})
    print(result.content[0].text)


asyncio.run(main(serve(warehouse.streamable_http_app())))
