# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = answer(request)
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def completion(content, *calls):
    message = {"role": "assistant", "content": content}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{uuid.uuid4().hex[:24]}",
                "type": "function",
                "function": {"name": n, "arguments": json.dumps(a)},
            }
            for n, a in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return 200, {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [choice],
    }


def rejection(message, param, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def answer(request):
    messages = request["messages"]
    replies = [m["tool_call_id"] for m in messages if m["role"] == "tool"]
    missing = [c["id"] for m in messages for c in m.get("tool_calls", []) if c["id"] not in replies]
    if missing:
        return rejection(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(missing)}",
            "messages",
        )
    if not request.get("tools"):
        return completion("Your refund is on its way.")
    plan = [("order_status", {"order": "A17"}), ("transfer_to_refunds", {})][len(replies) :]
    return completion(None, *(plan if request.get("parallel_tool_calls", True) else plan[:1]))


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
BASE_URL = f"http://127.0.0.1:{server.server_port}/v1"


@tool
def order_status(order: str) -> str:
    """Look up an order."""
    return f"{order} was lost in transit"


@tool
def transfer_to_refunds(runtime: ToolRuntime) -> Command:
    """Pass the customer to the refunds desk."""
    note = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    return Command(
        goto="refunds", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], note]}
    )


front_model = ChatOpenAI(model="gpt-4o", base_url=BASE_URL, api_key="test")
refunds_model = ChatOpenAI(model="gpt-4o", base_url=BASE_URL, api_key="test")
builder = StateGraph(MessagesState)
builder.add_node("front_desk", create_agent(front_model, [order_status, transfer_to_refunds]))
builder.add_node("refunds", create_agent(refunds_model, []))
builder.add_edge(START, "front_desk")
result = builder.compile().invoke({"messages": [("user", "Where is A17? I want my money back.")]})
print(result["messages"][-1].content)
