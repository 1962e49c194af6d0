"""A server with awkward replies, and each HTTP client asking it in each of its ways."""

import asyncio
import gzip
import importlib.util
import socket
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEXT = b"data: one\n\ndata: two\n\n"
PATHS = ("plain", "gzip", "chunks", "gzip-chunks", "empty", "moved", "cut", "stalls", "silent", "refused")
COMPRESSORS = {"gzip": gzip.compress}
with suppress(ImportError):
    import brotli

    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    # A server that streams may end a frame after each event.
    COMPRESSORS.update(
        br=brotli.compress, zstd=lambda text: zstd.compress(text[:11]) + zstd.compress(text[11:])
    )
    PATHS += ("br", "br-chunks", "zstd", "zstd-chunks")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path[1:]
        self.close_connection = True
        if path == "silent":
            return time.sleep(3)
        coding = path.removesuffix("-chunks")
        body = b"" if path in ("empty", "moved") else COMPRESSORS.get(coding, bytes)(TEXT)
        self.send_response({"empty": 204, "moved": 307}.get(path, 200))
        self.send_header("Location", "/plain")
        self.send_header("Connection", "close")
        if coding in COMPRESSORS:
            self.send_header("Content-Encoding", coding)
        if path in ("plain", "empty", "moved", *COMPRESSORS):
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in (body[:11], body[11:]):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        time.sleep({"stalls": 3, "cut": 0.05}.get(path, 0))
        return self.wfile.write(b"0\r\n\r\n" if "chunks" in path else b"")

    def log_message(self, *args):
        pass


def serve():
    ThreadingHTTPServer.request_queue_size = 100
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # Bound, and so nobody else's, but not listening.
    server.deaf = socket.socket()
    server.deaf.bind(("127.0.0.1", 0))
    return {path: f"http://127.0.0.1:{_port(server, path)}/{path}" for path in PATHS}


def _port(server, path):
    return server.deaf.getsockname()[1] if path == "refused" else server.server_port


def patience(url):
    return 0.4 if url.endswith(("silent", "stalls")) else 30


def by_httpx(url, seen, name="httpx"):
    options = {"content": b"hi", "timeout": patience(url), "follow_redirects": True, "verify": False}
    with __import__(name).stream("POST", url, **options) as response:
        seen.extend(response.iter_bytes())
        return response.status_code


async def by_async_httpx(url, seen, name="httpx"):
    client = __import__(name).AsyncClient(timeout=patience(url), follow_redirects=True, verify=False)
    async with client, client.stream("POST", url, content=b"hi") as response:
        async for piece in response.aiter_bytes():
            seen.append(piece)
        return response.status_code


def by_requests(url, seen):
    import requests

    with requests.post(url, data=b"hi", timeout=patience(url), stream=True) as response:
        seen.extend(response.iter_content(100))
        return response.status_code


def by_urllib3(url, seen):
    import urllib3

    retries = urllib3.Retry(connect=False, read=False, redirect=1)
    response = urllib3.PoolManager().request("POST", url, body=b"hi", timeout=patience(url), retries=retries)
    seen.append(response.data)
    return response.status


async def by_aiohttp(url, seen):
    import aiohttp

    session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=patience(url)))
    async with session, session.post(url, data=b"hi") as response:
        async for piece in response.content.iter_any():
            seen.append(piece)
        return response.status


CLIENTS = {
    "httpx": by_httpx,
    "httpx async": by_async_httpx,
    "httpx2": lambda url, seen: by_httpx(url, seen, "httpx2"),
    "httpx2 async": lambda url, seen: by_async_httpx(url, seen, "httpx2"),
    "requests": by_requests,
    "urllib3": by_urllib3,
    "aiohttp": by_aiohttp,
}
INSTALLED = [name for name in CLIENTS if importlib.util.find_spec(name.split()[0])]


def ask(client, url):
    """What the app sees: the status or the error's type, and the text that it got."""
    seen = []
    try:
        outcome = CLIENTS[client](url, seen)
        if asyncio.iscoroutine(outcome):
            outcome = asyncio.run(outcome)
    except Exception as error:
        outcome = type(error).__name__
    return [outcome, b"".join(seen).decode()]
