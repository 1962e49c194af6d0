# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)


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


def completion(req, text=None, tool=None, arguments="{}"):
    message = {"role": "assistant", "content": text}
    if tool:
        message["tool_calls"] = [
            {
                "id": f"call_{len(req['messages'])}",
                "type": "function",
                "function": {"name": tool, "arguments": arguments},
            }
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1760000000,
        "model": req["model"],
        "choices": [choice],
        "usage": usage,
    }


def backend(req):
    if req.get("tools"):
        return completion(req, tool=req["tools"][0]["function"]["name"])
    return completion(req, "I cannot change the invoice address; please write to accounts.")


model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=serve(backend), api_key="sk-local"))
billing = Agent(name="billing", instructions="Handle payments. Send anything else to triage.", model=model)
triage = Agent(
    name="triage", instructions="Send questions on invoices to billing.", model=model, handoffs=[billing]
)
billing.handoffs.append(triage)

print(Runner.run_sync(triage, "Change the address on my invoice.").final_output)
