# /// script
# requires-python = "==3.12.*"
# dependencies = ["autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient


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


def gateway(req):
    if req["messages"][-1]["role"] != "tool":
        return completion(req, tool="in_stock", arguments='{"sku": "A-1"}')
    if "tools" not in req:
        message = "litellm.UnsupportedParamsError: Bedrock doesn't support tool calling without `tools=` param specified. Pass `tools=` param OR set `litellm.modify_params = True` // `litellm_settings::modify_params: True` to add dummy tool to the request."
        return {"error": {"message": message, "type": "None", "param": None, "code": "400"}}
    return completion(req, "Four are left.")


def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


async def main():
    info = {
        "vision": True,
        "function_calling": True,
        "json_output": True,
        "structured_output": False,
        "family": "claude-3-5-sonnet",
    }
    client = OpenAIChatCompletionClient(
        model="bedrock-claude", model_info=info, api_key="sk-local", base_url=serve(gateway)
    )
    agent = AssistantAgent("clerk", client, tools=[in_stock], reflect_on_tool_use=True)
    print((await agent.run(task="How many A-1 are left?")).messages[-1].content)
    await client.close()


asyncio.run(main())
