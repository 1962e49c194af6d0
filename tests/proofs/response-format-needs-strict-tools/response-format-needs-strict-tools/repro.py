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
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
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


class Answer(BaseModel):
    text: str


@tool
def order_status(number: int) -> str:
    """Look up one order."""
    return f"Order {number} has shipped."


url = serve(lambda request: completion('{"text": "Which order?"}'))
model = ChatOpenAI(
    model="gpt-4o-mini", base_url=url, api_key="local", model_kwargs={"response_format": Answer}
)
agent = create_agent(model, [order_status])
print(agent.invoke({"messages": [("user", "Where is my order?")]})["messages"][-1].content)
