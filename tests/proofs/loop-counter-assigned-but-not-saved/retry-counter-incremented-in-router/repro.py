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

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    documents: list[str]
    attempts: int


def retrieve(state: State):
    return {"documents": [text for text in ["Bees dance."] if state["question"] in text]}


def rewrite(state: State):
    return {"question": state["question"].lower()}


def decide(state: State):
    if state["documents"] or state["attempts"] >= 3:
        return END
    state["attempts"] += 1
    return "rewrite"


builder = StateGraph(State).add_node(retrieve).add_node(rewrite)
builder.add_edge(START, "retrieve").add_edge("rewrite", "retrieve")
builder.add_conditional_edges("retrieve", decide, ["rewrite", END])
result = builder.compile().invoke({"question": "Wasps", "attempts": 0})
print(result)
