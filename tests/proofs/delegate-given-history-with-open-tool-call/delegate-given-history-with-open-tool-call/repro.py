# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.75.0", "openai==2.30.0"]
#
# [tool.uv]
# exclude-newer = "2026-04-10T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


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


def completion(req, text=None, call=None, **extra):
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [
            {"id": f"call_Qx{len(req['messages'])}", "type": "function", "function": function}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1767000000, "model": req["model"]}
    return 200, {**head, "choices": [choice], "usage": usage, **extra}


def provider(req):
    if req.get("tools") and req["messages"][-1]["role"] == "user":
        return completion(req, call=("find_offers", {"city": "Porto"}))
    return completion(req, "Two nights by the river for 180 EUR.")


model = OpenAIChatModel(
    "gpt-4o", provider=OpenAIProvider(base_url=serve(provider) + "/v1", api_key="sk-local")
)
offers = Agent(model, instructions="Suggest one offer that suits the guest.")
desk = Agent(model, instructions="You take hotel reservations.")


@desk.tool
async def find_offers(ctx: RunContext, city: str) -> str:
    """Ask the offers desk what is available."""
    result = await offers.run(f"Offers in {city}?", message_history=ctx.messages, usage=ctx.usage)
    return result.output


print(desk.run_sync("I would like a weekend in Porto.").output)
