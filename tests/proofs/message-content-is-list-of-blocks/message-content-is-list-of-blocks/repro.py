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
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph


def provider(request):
    text = {"type": "output_text", "text": "Billing", "annotations": []}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [text],
    }
    return httpx.Response(200, json={"id": "resp_1", "model": "gpt-5", "output": [message]})


class State(TypedDict):
    question: str
    intent: str


def classify(state: State):
    response = model.invoke(f"One word, billing or support: {state['question']}")
    return {"intent": response.content.strip().lower()}


http = httpx.Client(transport=httpx.MockTransport(provider))
model = ChatOpenAI(
    model="gpt-5",
    reasoning={"effort": "low"},
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=http,
)
graph = StateGraph(State).add_node(classify).add_edge(START, "classify").compile()
result = graph.invoke({"question": "Where is my invoice?"})
print(result["intent"])
