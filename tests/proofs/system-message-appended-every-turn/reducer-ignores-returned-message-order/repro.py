# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.3.1",
#     "langchain-anthropic==1.4.3",
#     "langchain-core==1.4.0",
#     "langgraph==1.2.0",
# ]
# [tool.uv]
# exclude-newer = "2026-05-20T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import SystemMessage


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "claude-sonnet-4-5",
            "content": [{"type": "text", "text": "It is due on Friday."}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 30, "output_tokens": 6},
        }
        data = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


server = HTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()


@before_agent
def page_context(state, runtime):
    return {"messages": [SystemMessage("The user is viewing invoice 204."), *state["messages"]]}


model = ChatAnthropic(
    model="claude-sonnet-4-5",
    api_key="test",
    max_tokens=200,
    base_url=f"http://127.0.0.1:{server.server_port}",
)
agent = create_agent(model, [], system_prompt="You help with invoices.", middleware=[page_context])
print(agent.invoke({"messages": [("user", "When is this due?")]})["messages"][-1].content)
