# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.7.32",
#     "langchain==1.7.0",
#     "langchain-anthropic==1.9.1",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver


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


def refusal(message, param, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def validate(messages):
    waiting = []
    for n, message in enumerate(messages):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return refusal(
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                    f"messages.[{n}].role",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if waiting:
        return refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
            f"The following tool_call_ids did not have response messages: {', '.join(waiting)}",
            "messages",
        )


def provider(request):
    messages = request["messages"]
    if "report" in (messages[-1]["content"] or ""):
        return completion(call=("export_sales", {"year": 2025}))
    return validate(messages) or completion("We open at nine.")


working = asyncio.Event()


@tool
async def export_sales(year: int) -> str:
    """Export one year of sales."""
    working.set()
    await asyncio.sleep(60)
    return f"sales-{year}.csv"


model = ChatOpenAI(model="gpt-4o-mini", base_url=serve(provider), api_key="local")
agent = create_agent(model, [export_sales], checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "u1"}}


async def reply(text):
    result = await agent.ainvoke({"messages": [HumanMessage(text)]}, config)
    return result["messages"][-1].content


async def main():
    first = asyncio.create_task(reply("Build the sales report."))
    await working.wait()
    first.cancel()
    await asyncio.wait([first])
    print(await reply("When do you open?"))


asyncio.run(main())
