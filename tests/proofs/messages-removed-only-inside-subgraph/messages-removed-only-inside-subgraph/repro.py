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

from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph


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
    tokens = sum(len(m["content"]) // 4 + 4 for m in request["messages"])
    if tokens > 8192:
        return rejection(
            f"This model's maximum context length is 8192 tokens. However, your messages resulted in {tokens} tokens. "
            "Please reduce the length of the messages.",
            "messages",
            "context_length_exceeded",
        )
    return completion("Noted.")


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
BASE_URL = f"http://127.0.0.1:{server.server_port}/v1"
model = ChatOpenAI(model="gpt-4", base_url=BASE_URL, api_key="test")


def prune(state: MessagesState):
    return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-3]]}


def assistant(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


housekeeping = StateGraph(MessagesState).add_node(prune).add_edge(START, "prune").compile()
builder = StateGraph(MessagesState).add_node("housekeeping", housekeeping).add_node(assistant)
builder.add_edge(START, "housekeeping").add_edge("housekeeping", "assistant")
graph = builder.compile(checkpointer=InMemorySaver())

for day in range(1, 8):
    minutes = f"Minutes of day {day}: " + "the committee discussed the budget. " * 200
    result = graph.invoke({"messages": [("user", minutes)]}, {"configurable": {"thread_id": "minutes"}})
print(result["messages"][-1].content)
