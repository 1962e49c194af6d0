# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.27.0"]
# [tool.uv]
# exclude-newer = "2026-04-15T00:00:00Z"
# ///
import asyncio
import contextlib
import socket
import threading
import time

import uvicorn
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server.fastmcp import FastMCP
from starlette.applications import Starlette
from starlette.routing import Mount


def start_service(app):
    sock = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    threading.Thread(target=server.run, args=([sock],), daemon=True).start()
    while not server.started:
        time.sleep(0.02)
    return f"http://127.0.0.1:{sock.getsockname()[1]}"


tools = FastMCP("orders", log_level="WARNING")


@tools.tool()
def order_status(number: str) -> str:
    return f"{number}: shipped"


@contextlib.asynccontextmanager
async def lifespan(app):
    app.state.started_at = time.time()
    yield


api = Starlette(routes=[Mount("/agent", tools.streamable_http_app())], lifespan=lifespan)


async def main(url):
    async with streamable_http_client(url) as (read, write, _):
        async with ClientSession(read, write) as session:
            await session.initialize()
            result = await session.call_tool("order_status", {"number": "A-17"})
    print(result.content[0].text)


asyncio.run(main(start_service(api) + "/agent/mcp"))
