# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "langchain-anthropic==0.3.22",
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
        self.rfile.read(int(self.headers["Content-Length"]))
        usage = {"input_tokens": 9, "output_tokens": 2}
        status, body = (
            200,
            {"role": "assistant", "content": [{"type": "text", "text": "Done."}], "usage": usage},
        )
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = HTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()
model = ChatAnthropic(
    model="claude-sonnet-4-5", base_url=f"http://127.0.0.1:{server.server_port}", api_key="local"
)
INSTRUCTIONS = "You look after the staging cluster."
agent = create_react_agent(model, [], checkpointer=InMemorySaver())
for question in ["List the pods", "Restart the first one"]:
    messages = [("system", INSTRUCTIONS), ("user", question)]
    result = agent.invoke({"messages": messages}, {"configurable": {"thread_id": "1"}})
    print(result["messages"][-1].content)
