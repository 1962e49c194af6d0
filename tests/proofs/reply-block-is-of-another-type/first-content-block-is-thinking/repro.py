# /// script
# requires-python = "==3.12.*"
# dependencies = ["anthropic==0.117.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anthropic import Anthropic


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header(
                "Content-Type", "text/event-stream" if isinstance(body, str) else "application/json"
            )
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def message(req, *blocks):
    stop = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    head = {"id": "msg_01", "type": "message", "role": "assistant", "model": req["model"]}
    return 200, {
        **head,
        "content": blocks,
        "stop_reason": stop,
        "usage": {"input_tokens": 20, "output_tokens": 8},
    }


def provider(req):
    blocks = [{"type": "text", "text": "The change looks safe."}]
    if len(req["messages"][-1]["content"]) > 200:
        blocks.insert(0, {"type": "thinking", "thinking": "", "signature": "EqQBCkYIBxgC"})
    return message(req, *blocks)


client = Anthropic(base_url=serve(provider), api_key="sk-ant-local")


def review(diff):
    reply = client.messages.create(
        model="claude-sonnet-5", max_tokens=2048, messages=[{"role": "user", "content": f"Review:\n{diff}"}]
    )
    return reply.content[0].text


for diff in ("+ retries = 3", "+ total += price * quantity\n" * 20):
    print(review(diff))
