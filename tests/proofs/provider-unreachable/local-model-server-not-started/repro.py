# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.7.2", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from openai import OpenAI


class Models(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "local"}]}).encode())


server = HTTPServer(("127.0.0.1", 0), Models, bind_and_activate=False)
server.server_bind()


def start():
    server.server_activate()
    Thread(target=server.serve_forever, daemon=True).start()


client = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="local", max_retries=0)
assert client.models.list().data[0].id == "local"
