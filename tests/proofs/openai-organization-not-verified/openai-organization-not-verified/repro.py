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
    if req["reasoning"].get("summary"):
        text = (
            "Your organization must be verified to generate reasoning summaries. Please go to: "
            "https://platform.openai.com/settings/organization/general and click on Verify Organization. "
            "If you just verified, it can take up to 15 minutes for access to propagate."
        )
        return 400, {
            "error": {
                "message": text,
                "type": "invalid_request_error",
                "param": "reasoning.summary",
                "code": "unsupported_value",
            }
        }
    return 200, {"id": "resp_1", "object": "response", "status": "completed", "output": []}


client = OpenAI(base_url=f"{start_backend(model)}/v1", api_key="sk-local")
reply = client.responses.create(
    model="gpt-5", input="Plan the rota.", reasoning={"effort": "low", "summary": "auto"}
)
print(reply.status)
