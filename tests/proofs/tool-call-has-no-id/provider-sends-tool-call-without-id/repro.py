# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
#   "langchain-openai==1.2.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": "It is sunny."}
        if request["messages"][-1]["role"] == "user":
            call = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = json.dumps(
            {"id": "c1", "object": "chat.completion", "created": 1, "model": "qwen", "choices": [choice]}
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


server = HTTPServer(("127.0.0.1", 0), Gateway)
threading.Thread(target=server.serve_forever, daemon=True).start()


@tool
def weather(city: str) -> str:
    """Give today's weather."""
    return f"sunny in {city}"


model = ChatOpenAI(model="qwen", api_key="local", base_url=f"http://127.0.0.1:{server.server_port}/v1")


def assistant(state: MessagesState):
    reply = model.bind_tools([weather]).invoke(state["messages"])
    return {"messages": [reply]}


builder = StateGraph(MessagesState).add_node(assistant).add_node("tools", ToolNode([weather]))
builder.add_edge(START, "assistant").add_edge("tools", "assistant")
builder.add_conditional_edges("assistant", tools_condition)
print(builder.compile().invoke({"messages": ["Weather in Oslo?"]})["messages"][-1].content)
