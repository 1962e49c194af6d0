# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.74.1", "anyio==4.16.0", "httpx2==2.18.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import OpenAI


def start_backend(respond):
    """Local stand-in for the provider. Returns its address."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            status, body = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            events = isinstance(body, str)
            data = (body if events else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if events else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def model(req):
    if not req.get("stream"):
        text = "This model only support stream mode, please enable the stream parameter to access the model. "
        return 400, {
            "error": {
                "code": "invalid_parameter_error",
                "param": None,
                "message": text,
                "type": "invalid_request_error",
            }
        }
    chunk = {"choices": [{"index": 0, "delta": {"content": "Monday."}, "finish_reason": "stop"}]}
    return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


client = OpenAI(base_url=f"{start_backend(model)}/compatible-mode/v1", api_key="sk-local")
messages = [{"role": "user", "content": "When do you open?"}]
reply = client.chat.completions.create(model="qwq-plus", messages=messages)
print(reply.choices[0].message.content)
