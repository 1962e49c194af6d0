# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import json
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai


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
    if "#3" in req["messages"][-1]["content"]:
        text = "The server had an error while processing your request. Sorry about that!"
        return 500, {"error": {"message": text, "type": "server_error", "param": None, "code": None}}
    return completion(req, "billing")


def label(base_url, ticket):
    client = openai.OpenAI(base_url=base_url, api_key="sk-local", max_retries=0)
    reply = client.chat.completions.create(
        model="gpt-4o-mini", messages=[{"role": "user", "content": ticket}]
    )
    return reply.choices[0].message.content


if __name__ == "__main__":
    base_url = serve(provider) + "/v1"
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        jobs = [pool.submit(label, base_url, f"Ticket #{n}: charged twice") for n in range(5)]
        for job in jobs:
            try:
                print(job.result())
            except openai.APIError as error:
                print("skipped:", error)
