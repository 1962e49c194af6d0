# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "langchain-anthropic==0.3.21",
#     "langchain-core==0.3.79",
#     "langgraph==0.6.11",
#     "langgraph-prebuilt==0.6.5",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_anthropic import ChatAnthropic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import create_react_agent


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        content = [] if "no reply" in str(messages[-1]) else [{"type": "text", "text": "Tuesday."}]
        usage = {"input_tokens": 9, "output_tokens": 2}
        status, body = 200, {"role": "assistant", "content": content, "usage": usage}
        for n in [n for n, message in enumerate(messages[:-1]) if not message["content"]]:
            text = f"messages.{n}: all messages must have non-empty content except for the optional final assistant message"
            status, body = 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = HTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
model = ChatAnthropic(
    model="claude-sonnet-4-5", base_url=f"http://127.0.0.1:{server.server_port}", api_key="local"
)
agent = create_react_agent(model, [], checkpointer=InMemorySaver())
for question in ["I leave on Tuesday, no reply needed", "When do I leave?"]:
    result = agent.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": "1"}})
    print(result["messages"][-1].content)
