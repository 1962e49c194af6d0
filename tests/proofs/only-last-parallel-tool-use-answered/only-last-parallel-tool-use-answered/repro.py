# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anthropic==0.72.0", "anyio==4.11.0", "certifi==2025.10.5",
#     "distro==1.9.0", "docstring-parser==0.17.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "jiter==0.12.0", "pydantic==2.12.4", "pydantic-core==2.41.5", "sniffio==1.3.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2",
# ]
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anthropic import Anthropic


class Backend(BaseHTTPRequestHandler):
    """Local stand-in for the Messages API."""

    def log_message(self, *args):
        pass

    def send(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        req = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        turns = [m["content"] if isinstance(m["content"], list) else [] for m in req["messages"]]
        for i, (turn, following) in enumerate(zip(turns, turns[1:] + [[]])):
            ids = [
                b["id"]
                for b in turn
                if b["type"] == "tool_use" and b["id"] not in [r.get("tool_use_id") for r in following]
            ]
            if ids:
                text = f"messages.{i}: `tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(ids)}. Each `tool_use` block must have a corresponding `tool_result` block in the next message."
                return self.send(
                    400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
                )
        if turns[-1]:
            content, stop = [{"type": "text", "text": "; ".join(b["content"] for b in turns[-1])}], "end_turn"
        else:
            cities = [w.strip("?") for w in req["messages"][-1]["content"].split()[1:] if w.istitle()]
            content, stop = (
                [
                    {
                        "type": "tool_use",
                        "id": f"toolu_01Xq7{len(turns)}Lm{n}Vd9Ke2RbT4sWz8Hc",
                        "name": "weather",
                        "input": {"city": c},
                    }
                    for n, c in enumerate(cities)
                ],
                "tool_use",
            )
        self.send(
            200,
            {
                "id": "msg_01",
                "type": "message",
                "role": "assistant",
                "model": req["model"],
                "content": content,
                "stop_reason": stop,
                "usage": {"input_tokens": 20, "output_tokens": 20},
            },
        )


server = ThreadingHTTPServer(("127.0.0.1", 0), Backend)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = Anthropic(base_url=f"http://127.0.0.1:{server.server_port}", api_key="sk-ant-local")
TOOLS = [{"name": "weather", "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}}}]
history = []


def run_tool(block):
    return {"type": "tool_result", "tool_use_id": block.id, "content": f"mild in {block.input['city']}"}


def ask(question):
    history.append({"role": "user", "content": question})
    while True:
        reply = client.messages.create(
            model="claude-sonnet-4-5", max_tokens=1024, messages=history, tools=TOOLS
        )
        history.append({"role": "assistant", "content": reply.content})
        blocks = {block.type: block for block in reply.content}
        if reply.stop_reason != "tool_use":
            return blocks["text"].text
        history.append({"role": "user", "content": [run_tool(blocks["tool_use"])]})


print(ask("Weather in Oslo?"))
answer = ask("And in Lima and Perth?")
print(answer)
