# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "attrs==25.4.0", "certifi==2025.10.5", "cffi==2.0.0",
#     "charset-normalizer==3.4.4", "click==8.3.0", "colorama==0.4.6", "cryptography==46.0.3",
#     "distro==1.9.0", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "httpx-sse==0.4.3", "idna==3.11", "jiter==0.12.0", "jsonschema==4.25.1",
#     "jsonschema-specifications==2025.9.1", "mcp==1.21.0", "openai==2.7.2", "openai-agents==0.5.0",
#     "pycparser==2.23", "pydantic==2.12.4", "pydantic-core==2.41.5", "pydantic-settings==2.12.0",
#     "pyjwt==2.10.1", "python-dotenv==1.2.1", "python-multipart==0.0.20", "referencing==0.37.0",
#     "requests==2.32.5", "rpds-py==0.28.0", "sniffio==1.3.1", "sse-starlette==3.0.3",
#     "starlette==0.50.0", "tqdm==4.67.1", "types-requests==2.32.4.20250913", "typing-extensions==4.15.0",
#     "typing-inspection==0.4.2", "urllib3==2.5.0", "uvicorn==0.38.0",
# ]
# ///
import asyncio
import json
import threading
from contextlib import AsyncExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mcp import ClientSession
from mcp.client.streamable_http import streamablehttp_client

TOKEN = "crm-local"


class Crm(BaseHTTPRequestHandler):
    """Local stand-in for the hosted CRM server."""

    def log_message(self, *args):
        pass

    def send(self, status, body=None):
        data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send(405)

    def do_POST(self):
        req = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send(401, {"error": "invalid_token"})
        if "id" not in req:
            return self.send(202)
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "crm", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "find_contact", "inputSchema": {"type": "object"}}]},
        }
        self.send(200, {"jsonrpc": "2.0", "id": req["id"], "result": results[req["method"]]})


server = ThreadingHTTPServer(("127.0.0.1", 0), Crm)
threading.Thread(target=server.serve_forever, daemon=True).start()


class Client:
    def __init__(self):
        self.stack = AsyncExitStack()

    async def connect(self, url):
        transport = streamablehttp_client(url, headers={"X-Api-Key": TOKEN})
        read, write, _ = await self.stack.enter_async_context(transport)
        self.session = await self.stack.enter_async_context(ClientSession(read, write))
        await self.session.initialize()


async def main():
    client = Client()
    await client.connect(f"http://127.0.0.1:{server.server_port}/mcp")
    names = [tool.name for tool in (await client.session.list_tools()).tools]
    print(names)
    await client.stack.aclose()


asyncio.run(main())
