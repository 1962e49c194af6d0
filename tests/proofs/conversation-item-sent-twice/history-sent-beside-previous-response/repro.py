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


stored = []


def model(req):
    known = {item["id"] for item in stored} if req.get("previous_response_id") else set()
    for item in req["input"]:
        if item.get("id") in known:
            text = f"Duplicate item found with id {item['id']}. Remove duplicate items from your input and try again."
            return 400, {
                "error": {"message": text, "type": "invalid_request_error", "param": "input", "code": None}
            }
    stored.append({"type": "message", "id": f"msg_68d3a{len(stored)}", "role": "assistant", "content": []})
    return 200, {
        "id": f"resp_{len(stored)}",
        "object": "response",
        "status": "completed",
        "output": stored[-1:],
    }


client = OpenAI(base_url=f"{start_backend(model)}/v1", api_key="sk-local")
history, last = [], None
for question in ("When do you open?", "And on Sunday?"):
    history.append({"role": "user", "content": question})
    reply = client.responses.create(model="gpt-4.1", input=history, previous_response_id=last)
    history += reply.output
    last = reply.id
