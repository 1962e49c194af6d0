# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.28.1", "anyio==4.14.2", "httpx==0.28.1", "starlette==1.3.1", "uvicorn==0.51.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///
import asyncio
import socket
import threading
import time
from contextvars import ContextVar

import httpx
import uvicorn
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from mcp.server.fastmcp import Context, FastMCP

billing = FastMCP("billing", log_level="CRITICAL")
access_token = ContextVar("access_token")
live_tokens = set()


def issue_token(value):
    live_tokens.clear()
    live_tokens.add(value)
    return value


def with_token(app):
    async def middleware(scope, receive, send):
        if scope["type"] == "http":
            access_token.set(dict(scope["headers"])[b"x-access-token"].decode())
        await app(scope, receive, send)

    return middleware


@billing.tool()
async def balance(account: str, ctx: Context) -> str:
    token = access_token.get()
    if token not in live_tokens:
        raise PermissionError("401 Unauthorized: the access token has expired")
    return f"{account}: 120.00"


def serve(app):
    sock = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    threading.Thread(target=server.run, args=([sock],), daemon=True).start()
    while not server.started:
        time.sleep(0.02)
    return f"http://127.0.0.1:{sock.getsockname()[1]}"


async def call(session, name, **arguments):
    result = await session.call_tool(name, arguments)
    if result.isError:
        raise RuntimeError(result.content[0].text)
    return result.content[0].text


async def main(base):
    async with httpx.AsyncClient(headers={"x-access-token": issue_token("t-1")}, timeout=60) as http:
        async with streamable_http_client(f"{base}/mcp", http_client=http) as (read, write, _):
            async with ClientSession(read, write) as session:
                await session.initialize()
                print(await call(session, "balance", account="north"))
                http.headers["x-access-token"] = issue_token("t-2")
                print(await call(session, "balance", account="south"))


asyncio.run(main(serve(with_token(billing.streamable_http_app()))))
