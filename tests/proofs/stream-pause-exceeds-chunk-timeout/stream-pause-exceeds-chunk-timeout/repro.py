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
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

os.environ["LANGCHAIN_OPENAI_STREAM_CHUNK_TIMEOUT_S"] = "1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            self.emit({"role": "assistant", "content": "Writing the report. "}, None)
            for _ in range(8):
                time.sleep(0.25)
                self.wfile.write(b": keep-alive\n\n")
            self.emit({"content": "Sales rose."}, "stop")
            self.wfile.write(b"data: [DONE]\n\n")
        except OSError:
            pass

    def emit(self, delta, reason):
        chunk = {
            "id": "c1",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "glm-5.1",
            "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        }
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *args):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
model = ChatOpenAI(
    model="glm-5.1", base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="local", timeout=600
)
agent = create_agent(model, [])


async def main():
    async for token, _ in agent.astream(
        {"messages": [("user", "Write the sales report.")]}, stream_mode="messages"
    ):
        print(token.content, end="")


asyncio.run(main())
