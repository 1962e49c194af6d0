# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict, total=False):
    amount: int
    approved: bool


def review(state: State):
    return {"approved": state["amount"] < 100 or interrupt("Approve the refund?")}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(checkpointer=InMemorySaver())
result = graph.invoke({"amount": 20}, {"configurable": {"thread_id": "1"}})
print(result["__interrupt__"][0].value)
