# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.76.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import OpenAI


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = 200, {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello."}}]}
        if "seed" in request:
            status, body = (
                422,
                {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]},
            )
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="sk-local")
reply = client.chat.completions.create(model="chat", messages=[{"role": "user", "content": "Hi."}], seed=7)
print(reply.choices[0].message.content)
