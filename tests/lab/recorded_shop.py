"""A small app that posts an order, asks a model, and crashes on the second line of its answer."""

import difflib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import DATA

SHOP = DATA / "shop"
QUOTE = {
    "for": "Ada Quill",
    "lines": [{"item": "sencha", "price": 4}, {"item": "oolong", "price": "six-ish"}],
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.heard.append(self.path)
        choice = {"message": {"role": "assistant", "content": json.dumps(QUOTE)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]} if self.path == "/chat" else {"id": 7}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def diff(name, old, new, folder: Path = SHOP):
    before = (folder / name).read_text()
    assert old in before
    lines = (text.splitlines(keepends=True) for text in (before, before.replace(old, new)))
    return "".join(difflib.unified_diff(*lines, f"a/{name}", f"b/{name}"))
