# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import OpenAI


class Provider(BaseHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1).startswith(b"P"):
            super().handle()
        else:
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"choices": [{"message": {"role": "assistant", "content": "Hello."}}]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = OpenAI(base_url=f"https://127.0.0.1:{server.server_port}/v1", api_key="local", max_retries=0)
print(
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
