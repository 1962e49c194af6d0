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
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel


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


class Route(BaseModel):
    """The desk that takes the question."""

    desk: Literal["billing", "shipping"]


replies = [completion("Shipping should take this one."), completion(call=("Route", {"desk": "shipping"}))]
model = ChatOpenAI(model="glm-4-plus", base_url=serve(lambda request: replies.pop(0)), api_key="local")
router = model.with_structured_output(Route, method="function_calling")


def triage(state: MessagesState):
    route = router.invoke(state["messages"])
    return {"messages": [AIMessage(f"Passing you to {route.desk}.")]}


graph = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage").compile()
print(graph.invoke({"messages": [("user", "Where is my parcel?")]})["messages"][-1].content)
