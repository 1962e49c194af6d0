# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")


class Renderer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(502)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Renderer)
threading.Thread(target=server.serve_forever, daemon=True).start()
drawing = builder.compile().get_graph()
print(len(drawing.draw_mermaid_png(base_url=f"http://127.0.0.1:{server.server_port}")))
