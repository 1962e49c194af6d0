# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///
import asyncio
import json
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def completion(text=None, call=None):
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [
            {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return 200, {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 0,
        "model": "chat",
        "choices": [choice],
    }


def gateway(request):
    last = request["messages"][-1]
    if last["role"] != "tool":
        return completion(call=("stock", {"item": "kettle"}))
    for n, block in enumerate(last["content"] if isinstance(last["content"], list) else []):
        for key in block.keys() - {"type", "text", "cache_control", "citations"}:
            detail = {
                "message": f"messages.2.content.0.tool_result.content.{n}.text.{key}: Extra inputs are not permitted"
            }
            return 400, {"error_code": "BAD_REQUEST", "message": json.dumps(detail)}
    return completion("We have four.")


SERVER = """
from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="ERROR")

@server.tool()
def stock(item: str) -> str:
    return "4 in stock"

server.run()
"""


async def main():
    client = MultiServerMCPClient(
        {"shop": {"transport": "stdio", "command": sys.executable, "args": ["-c", SERVER]}}
    )
    model = ChatOpenAI(model="databricks-claude-sonnet-4-5", base_url=serve(gateway), api_key="local")
    agent = create_agent(model, await client.get_tools())
    result = await agent.ainvoke({"messages": [("user", "Any kettles?")]})
    print(result["messages"][-1].content)


asyncio.run(main())
