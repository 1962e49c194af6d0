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

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver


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


def refusal(message, param, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def provider(request):
    tokens = sum(len(message["content"]) for message in request["messages"]) // 4
    if tokens > 8192:
        text = f"This model's maximum context length is 8192 tokens. However, your messages resulted in {tokens} tokens. Please reduce the length of the messages."
        return refusal(text, "messages", "context_length_exceeded")
    return completion("Here is the plan for that day. " * 40)


model = ChatOpenAI(model="gpt-4", base_url=serve(provider), api_key="local")
agent = create_agent(model, [], checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "u1"}}

transcript = []
for day in range(1, 11):
    transcript.append({"role": "user", "content": f"Plan day {day} of my trip."})
    result = agent.invoke({"messages": transcript}, config)
    transcript.append({"role": "assistant", "content": result["messages"][-1].content})
print(len(transcript))
