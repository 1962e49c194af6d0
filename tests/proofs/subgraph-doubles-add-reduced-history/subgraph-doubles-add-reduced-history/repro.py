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
import json
import operator
import os
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from stand_ins.openai_transport import refuse, reply


def provider(request):
    tokens = sum(len(m["content"]) // 4 + 4 for m in json.loads(request.content)["messages"])
    if tokens > 8192:
        return refuse(
            400,
            f"This model's maximum context length is 8192 tokens. However, your messages resulted in {tokens} tokens. Please reduce the length of the messages.",
            "messages",
            "context_length_exceeded",
        )
    return reply("Here is what I found about your order.")


class State(TypedDict):
    messages: Annotated[list, operator.add]


model = ChatOpenAI(
    model="gpt-4",
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)


def respond(state: State):
    return {"messages": [model.invoke(state["messages"])]}


support = StateGraph(State).add_node(respond).add_edge(START, "respond").compile()
builder = StateGraph(State).add_node("support", support).add_edge(START, "support")
graph = builder.compile(checkpointer=InMemorySaver())
for turn in range(12):
    result = graph.invoke(
        {"messages": [HumanMessage(f"Where is order {turn}?")]}, {"configurable": {"thread_id": "1"}}
    )
print(len(result["messages"]))
