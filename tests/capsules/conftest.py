import json
import os
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


class Model(BaseHTTPRequestHandler):
    """Says what it is told to, after as many seconds as it is told to wait."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked)
        time.sleep(asked.get("wait", 0))
        reply = {"said": asked["messages"][-1]["content"], "seen": self.headers.get("Authorization")}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Set-Cookie", "session=cookie-f81b2c77d0e4")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 100

    def handle_error(self, *_):
        """A client may not wait for its reply."""


@pytest.fixture(scope="module")
def model():
    with Server(("127.0.0.1", 0), Model) as server:
        server.asked = []
        server.key = "plain-words-as-a-key"
        server.variables = {
            **os.environ,
            "MODEL_URL": f"http://127.0.0.1:{server.server_port}/chat",
            "MODEL_API_KEY": server.key,
            "NO_PROXY": "127.0.0.1",
            "LANGSMITH_TRACING": "false",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return shutil.copytree(Path(__file__).parent / "programs", tmp_path_factory.mktemp("capsules") / "app")
