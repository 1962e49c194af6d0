# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.20.0", "starlette==0.50.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from mcp.server import Server
from mcp.server.sse import SseServerTransport
from starlette.applications import Starlette
from starlette.routing import Mount, Route

server = Server("stock")
transport = SseServerTransport("/messages/")


async def handle_sse(request):
    async with transport.connect_sse(request.scope, request.receive, request._send) as (read, write):
        await server.run(read, write, server.create_initialization_options())


app = Starlette(routes=[Route("/sse", handle_sse), Mount("/messages/", app=transport.handle_post_message)])


async def visit():
    opened = asyncio.Event()
    pending = [{"type": "http.request", "body": b"", "more_body": False}]

    async def receive():
        if pending:
            return pending.pop()
        await opened.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        if message.get("body"):
            print(message["body"].decode().splitlines()[0])
            opened.set()

    scope = {
        "type": "http",
        "http_version": "1.1",
        "method": "GET",
        "scheme": "http",
        "path": "/sse",
        "root_path": "",
        "query_string": b"",
        "headers": [(b"host", b"127.0.0.1:8000")],
    }
    await app(scope, receive, send)


asyncio.run(visit())
