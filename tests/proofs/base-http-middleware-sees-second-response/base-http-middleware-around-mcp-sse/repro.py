# /// script
# requires-python = "==3.12.*"
# dependencies = ["mcp==1.20.0", "starlette==0.50.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio

from mcp.server.fastmcp import FastMCP
from starlette.middleware.base import BaseHTTPMiddleware

server = FastMCP("stock", log_level="WARNING")


@server.tool()
def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


class AccessLog(BaseHTTPMiddleware):
    async def dispatch(self, request, call_next):
        print(request.url.path)
        return await call_next(request)


app = server.sse_app()
app.add_middleware(AccessLog)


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
