# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import json
import os
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import OpenAI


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
    if req["messages"][-1]["role"] == "user":
        return completion(req, call=("list_files", {}))
    return completion(req, "There are two documents.")


def list_files(folder):
    return "\n".join(sorted(os.listdir(folder)))


client = OpenAI(base_url=serve(provider) + "/v1", api_key="sk-local")
tools = [
    {
        "type": "function",
        "function": {"name": "list_files", "parameters": {"type": "object", "properties": {}}},
    }
]
history = [{"role": "user", "content": "What is in the upload?"}]
with tempfile.TemporaryDirectory() as upload:
    for name in (b"notes.txt", b"r\xe9sum\xe9.txt"):
        open(os.path.join(os.fsencode(upload), name), "w").close()
    while True:
        reply = (
            client.chat.completions.create(model="gpt-4o", messages=history, tools=tools).choices[0].message
        )
        history.append(reply)
        if not reply.tool_calls:
            break
        history += [
            {"role": "tool", "tool_call_id": call.id, "content": list_files(upload)}
            for call in reply.tool_calls
        ]
print(reply.content)
