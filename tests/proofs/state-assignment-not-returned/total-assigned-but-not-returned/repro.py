# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    prices: list[int]
    total: int
    invoice: str


def add_up(state: State):
    state["total"] = sum(state["prices"])


def bill(state: State):
    return {"invoice": f"Due: {state['total']}"}


graph = StateGraph(State).add_sequence([add_up, bill]).add_edge(START, "add_up").compile()
assert graph.invoke({"prices": [3, 4]})["invoice"] == "Due: 7"
