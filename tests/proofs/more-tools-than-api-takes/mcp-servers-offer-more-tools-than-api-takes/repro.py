# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1", "mcp==1.20.0"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
    if len(req["tools"]) > 128:
        message = f"Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length {len(req['tools'])} instead."
        return {
            "error": {
                "message": message,
                "type": "invalid_request_error",
                "param": "tools",
                "code": "array_above_max_length",
            }
        }
    return completion(req, "Which record do you mean?")


def crm():
    from mcp.server.fastmcp import FastMCP

    server = FastMCP("crm", log_level="WARNING")
    for table in range(35):
        for verb in ("get", "list", "create", "update"):
            server.add_tool(lambda key: key, name=f"{verb}_table_{table}", description=f"{verb} a record")
    server.run()


async def main():
    from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
    from agents.mcp import MCPServerStdio
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=serve(backend), api_key="sk-local"))
    async with MCPServerStdio(
        {"command": sys.executable, "args": [__file__, "crm"]}, client_session_timeout_seconds=30
    ) as server:
        result = await Runner.run(Agent(name="Clerk", model=model, mcp_servers=[server]), "Show the record.")
        print(result.final_output)


if sys.argv[1:] == ["crm"]:
    crm()
else:
    asyncio.run(main())
