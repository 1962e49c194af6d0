# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.graph import START, StateGraph


class State(TypedDict):
    question: str
    answer: str


def triage(state: State):
    return "billing" if "invoice" in state["question"] else "smalltalk"


def billing(state: State):
    return {"answer": "Your invoice is on its way."}


def smalltalk(state: State):
    return {"answer": "Hello!"}


builder = StateGraph(State).add_node(billing).add_node(smalltalk)
builder.add_node(triage).add_edge(START, "triage")
builder.add_conditional_edges("triage", triage, ["billing", "smalltalk"])
result = builder.compile().invoke({"question": "Where is my invoice?"})
print(result["answer"])
