# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import AsyncOpenAI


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


BASE_URL = serve(lambda req: completion(req, "A short summary.")) + "/v1"
slots = asyncio.Semaphore(2)


async def summarize(client, page):
    async with slots:
        reply = await client.chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": page}]
        )
    return reply.choices[0].message.content


async def research(topic):
    async with AsyncOpenAI(base_url=BASE_URL, api_key="sk-local") as client:
        return await asyncio.gather(*(summarize(client, f"{topic}, page {n}") for n in range(5)))


for topic in ("heat pumps", "solar roofs"):
    print(topic, len(asyncio.run(research(topic))))
