# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[anthropic]==2.13.0", "anthropic==1.0.0"]
#
# [tool.uv]
# exclude-newer = "2026-08-22T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anthropic import AsyncAnthropic
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider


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
    usage = {"input_tokens": 12, "output_tokens": 2}
    content = [{"type": "text", "text": "billing"}]
    return 200, {
        "id": "msg_01",
        "type": "message",
        "role": "assistant",
        "model": req["model"],
        "content": content,
        "stop_reason": "end_turn",
        "usage": usage,
    }


client = AsyncAnthropic(base_url=start_backend(model), api_key="sk-ant-local")
agent = Agent(
    AnthropicModel("claude-haiku-4-5", provider=AnthropicProvider(anthropic_client=client)),
    instructions="Name the team for this ticket.",
)
print(agent.run_sync("I was charged twice.").output)
