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

import tiktoken
from langchain_core.messages import trim_messages
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph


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


RANKS = {bytes([n]): n for n in range(256)}
tiktoken.registry.ENCODINGS["cl100k_base"] = tiktoken.Encoding(
    "cl100k_base", pat_str=r"\S+|\s+", mergeable_ranks=RANKS, special_tokens={}
)

model = ChatOpenAI(
    model="deepseek-chat", base_url=serve(lambda request: completion("We open at nine.")), api_key="local"
)


def chat(state: MessagesState):
    recent = trim_messages(
        state["messages"], max_tokens=4000, strategy="last", start_on="human", token_counter=model
    )
    return {"messages": [model.invoke(recent)]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()
print(graph.invoke({"messages": [("user", "When do you open?")]})["messages"][-1].content)
