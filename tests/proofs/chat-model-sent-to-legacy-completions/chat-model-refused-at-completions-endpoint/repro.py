# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.8", "llama-index-llms-openai-like==0.5.3", "openai==2.7.2"]
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from llama_index.core.llms import ChatMessage
from llama_index.llms.openai_like import OpenAILike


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
    if path == "/v1/chat/completions":
        return completion(req, "Thirty days.")
    text = (
        "This is a chat model and not supported in the v1/completions endpoint. "
        "Did you mean to use v1/chat/completions?"
    )
    return 404, {"error": {"message": text, "type": "invalid_request_error", "param": "model", "code": None}}


llm = OpenAILike(
    model="gpt-4o",
    api_base=start_backend(provider) + "/v1",
    api_key="local",
    context_window=128000,
)
print(llm.chat([ChatMessage(role="user", content="How long is the return period?")]))
