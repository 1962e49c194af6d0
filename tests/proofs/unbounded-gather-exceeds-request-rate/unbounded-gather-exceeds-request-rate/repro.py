# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anyio==4.11.0", "attrs==25.4.0", "certifi==2025.10.5", "cffi==2.0.0",
#     "charset-normalizer==3.4.4", "click==8.3.0", "colorama==0.4.6", "cryptography==46.0.3",
#     "distro==1.9.0", "griffe==1.15.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "httpx-sse==0.4.3", "idna==3.11", "jiter==0.12.0", "jsonschema==4.25.1",
#     "jsonschema-specifications==2025.9.1", "mcp==1.21.0", "openai==2.7.2", "openai-agents==0.5.0",
#     "pycparser==2.23", "pydantic==2.12.4", "pydantic-core==2.41.5", "pydantic-settings==2.12.0",
#     "pyjwt==2.10.1", "python-dotenv==1.2.1", "python-multipart==0.0.20", "referencing==0.37.0",
#     "requests==2.32.5", "rpds-py==0.28.0", "sniffio==1.3.1", "sse-starlette==3.0.3",
#     "starlette==0.50.0", "tqdm==4.67.1", "types-requests==2.32.4.20250913", "typing-extensions==4.15.0",
#     "typing-inspection==0.4.2", "urllib3==2.5.0", "uvicorn==0.38.0",
# ]
# ///
import asyncio
import json
import os
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI


def start_backend(model, window=128_000, tpm=2_000_000, rpm=30_000, balance=10**9):
    """Local stand-in for the Chat Completions API. Returns its base URL."""
    account = {"balance": balance, "slots": rpm / 60, "at": time.monotonic()}
    lock = threading.Lock()

    def size(content):
        if isinstance(content, list):
            return sum(765 if p["type"] == "image_url" else size(p.get("text")) for p in content)
        return len(content or "") // 4

    def review(req):
        bad, name, pending = "invalid_request_error", req["model"], set()
        used = sum(4 + size(m.get("content")) for m in req["messages"])
        with lock:
            now = time.monotonic()
            account["slots"] = min(rpm / 60, account["slots"] + (now - account["at"]) * rpm / 60)
            account["at"] = now
            if account["balance"] <= 0:
                return (
                    429,
                    "You exceeded your current quota, please check your plan and billing details.",
                    "insufficient_quota",
                    None,
                    "insufficient_quota",
                )
            if used > tpm:
                return (
                    429,
                    f"Request too large for {name} in organization org-local on tokens per min (TPM): Limit {tpm}, Requested {used}. The input or output tokens must be reduced in order to run successfully.",
                    "tokens",
                    None,
                    "rate_limit_exceeded",
                )
            if account["slots"] < 1:
                return (
                    429,
                    f"Rate limit reached for {name} in organization org-local on requests per min (RPM): Limit {rpm}, Used {rpm}, Requested 1. Please try again in {60_000 // rpm}ms.",
                    "requests",
                    None,
                    "rate_limit_exceeded",
                )
            account["slots"] -= 1
            account["balance"] -= used
        if used > window:
            return (
                400,
                f"This model's maximum context length is {window} tokens. However, your messages resulted in {used} tokens. Please reduce the length of the messages.",
                bad,
                "messages",
                "context_length_exceeded",
            )
        for i, m in enumerate(req["messages"] + [{"role": "end"}]):
            if m["role"] == "tool":
                if m["tool_call_id"] not in pending:
                    return (
                        400,
                        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                        bad,
                        f"messages.[{i}].role",
                        None,
                    )
                pending.remove(m["tool_call_id"])
            elif pending:
                return (
                    400,
                    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
                    + ", ".join(sorted(pending)),
                    bad,
                    "messages",
                    None,
                )
            else:
                pending = {c["id"] for c in m.get("tool_calls") or []}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *args):
            pass

        def send(self, status, body, kind="application/json"):
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def do_POST(self):
            req = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path != "/v1/chat/completions":
                return self.send(200, "<!doctype html><title>Gateway</title><div id=root></div>", "text/html")
            if problem := review(req):
                return self.send(
                    problem[0], {"error": dict(zip(("message", "type", "param", "code"), problem[1:]))}
                )
            out, cap = model(req), 4 * (req.get("max_completion_tokens") or req.get("max_tokens") or 16_384)
            text = out if isinstance(out, str) else json.dumps(out[1])
            finish = "length" if len(text) > cap else "stop" if isinstance(out, str) else "tool_calls"
            message = {"role": "assistant", "content": text[:cap]}
            if not isinstance(out, str):
                call = {
                    "id": "call_" + uuid.uuid4().hex[:24],
                    "type": "function",
                    "function": {"name": out[0], "arguments": text[:cap]},
                }
                message = {"role": "assistant", "content": None, "tool_calls": [call]}
            head = {
                "id": "chatcmpl-" + uuid.uuid4().hex[:24],
                "created": int(time.time()),
                "model": req["model"],
            }
            if req.get("stream"):
                steps = [({"role": "assistant", "content": w}, None) for w in text.splitlines(True)] + [
                    ({}, finish)
                ]
                chunks = [
                    {
                        **head,
                        "object": "chat.completion.chunk",
                        "choices": [{"index": 0, "delta": d, "finish_reason": f}],
                    }
                    for d, f in steps
                ]
                return self.send(
                    200,
                    "".join(f"data: {json.dumps(c)}\n\n" for c in chunks) + "data: [DONE]\n\n",
                    "text/event-stream",
                )
            self.send(
                200,
                {
                    **head,
                    "object": "chat.completion",
                    "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                },
            )

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *args):
            if not isinstance(sys.exc_info()[1], ConnectionError):
                super().handle_error(*args)

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


client = AsyncOpenAI(
    base_url=start_backend(lambda req: "positive", rpm=300, balance=100_000), api_key="sk-local"
)
llm = OpenAIChatCompletionsModel("gpt-4o", client)
agent = Agent(name="Tagger", instructions="Label the review.", model=llm)


async def label(review):
    return await Runner.run(agent, review)


async def main():
    reviews = [f"Review {n}: works as described." for n in range(48)]
    results = await asyncio.gather(*(label(review) for review in reviews))
    print(len(results), "labelled")


asyncio.run(main())
