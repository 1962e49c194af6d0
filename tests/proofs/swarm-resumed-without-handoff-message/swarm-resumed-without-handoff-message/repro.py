# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import HandoffTermination, TextMentionTermination
from autogen_agentchat.teams import Swarm
from autogen_ext.models.openai import OpenAIChatCompletionClient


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
    if "LH-204" in json.dumps(req["messages"]):
        return completion(req, "Refunded. DONE")
    return completion(req, call=("transfer_to_user", {}))


async def main():
    client = OpenAIChatCompletionClient(
        model="gpt-4o-2024-08-06", base_url=serve(provider) + "/v1", api_key="sk-local"
    )
    desk = AssistantAgent(
        "desk", client, handoffs=["user"], system_message="Refund flights. Ask the user for what is missing."
    )
    team = Swarm([desk], termination_condition=HandoffTermination("user") | TextMentionTermination("DONE"))
    result = await team.run(task="Please refund my flight.")
    result = await team.run(task="The booking is LH-204.")
    print(result.messages[-1].content)
    await client.close()


asyncio.run(main())
