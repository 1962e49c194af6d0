# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[anthropic]==2.32.2", "anthropic==1.0.0", "httpx==0.28.1"]
# [tool.uv]
# exclude-newer = "2026-08-22T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *args):
            pass

        def do_POST(self):
            out = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if isinstance(out, list):
                kind = "text/event-stream"
                body = "".join(
                    (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
                    for e in out
                )
            else:
                kind, body = "application/json", json.dumps(out)
            self.send_response(400 if "error" in out else 200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def claude(req):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": req["model"],
        "content": [{"type": "text", "text": "Lisbon."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }


provider = AnthropicProvider(api_key="sk-ant-local", base_url=serve(claude))
agent = Agent(AnthropicModel("claude-sonnet-4-5", provider=provider))
print(agent.run_sync("What is the capital of Portugal?").output)
