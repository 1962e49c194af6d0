# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "ollama==0.6.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ollama


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"message": {"role": "assistant", "content": "Hello."}}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider, bind_and_activate=False)
server.server_bind()

client = ollama.Client(host=f"http://127.0.0.1:{server.server_port}")
print(client.chat(model="llama3.1", messages=[{"role": "user", "content": "Hi"}]).message.content)
