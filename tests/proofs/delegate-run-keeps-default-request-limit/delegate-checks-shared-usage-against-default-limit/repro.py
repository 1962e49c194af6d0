# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim==1.14.0", "openai==2.7.2"]
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_ai import Agent, RunContext, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def start_backend(answer):
    """Local stand-in for the provider. Returns its address."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            status, body = answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            text = isinstance(body, str)
            data = (body if text else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if text else "application/json")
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
            {"id": f"call_{len(req['messages'])}", "type": "function", "function": function, **extra}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 40, "completion_tokens": 10, "total_tokens": 50}
    return 200, {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1750000000,
        "model": req["model"],
        "choices": [choice],
        "usage": usage,
    }


def provider(path, req):
    if not req.get("tools"):
        return completion(req, "No risks found.")
    done = sum(m["role"] == "tool" for m in req["messages"])
    return (
        completion(req, call=("review", {"contract": done + 1}))
        if done < 28
        else completion(req, "All 28 are fine.")
    )


model = OpenAIChatModel(
    "gpt-4o", provider=OpenAIProvider(base_url=start_backend(provider) + "/v1", api_key="sk-local")
)
lead, reviewer = Agent(model), Agent(model)
LIMITS = UsageLimits(request_limit=200)


@lead.tool
async def review(ctx: RunContext, contract: int) -> str:
    result = await reviewer.run(f"Review contract {contract}.", usage=ctx.usage)
    return result.output


print(lead.run_sync("Review contracts 1 to 28.", usage_limits=LIMITS).output)
