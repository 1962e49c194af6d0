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
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tiktoken
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import OpenAIEmbeddings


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


def local_server(request):
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    if not all(isinstance(text, str) for text in texts):
        return 400, {"error": "'input' field must be a string or an array of strings"}
    data = [
        {"object": "embedding", "index": n, "embedding": [1.0, len(text)]} for n, text in enumerate(texts)
    ]
    return 200, {"object": "list", "model": request["model"], "data": data}


RANKS = {bytes([n]): n for n in range(256)}
tiktoken.registry.ENCODINGS["cl100k_base"] = tiktoken.Encoding(
    "cl100k_base", pat_str=r"\S+|\s+", mergeable_ranks=RANKS, special_tokens={}
)

embeddings = OpenAIEmbeddings(model="nomic-embed-text-v1.5", base_url=serve(local_server), api_key="local")
store = InMemoryVectorStore(embeddings)
print(len(store.add_texts(["We open at nine.", "Returns are free for 30 days."])))
