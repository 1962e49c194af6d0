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

import tiktoken
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import OpenAIEmbeddings
from stand_ins.server import serve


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
