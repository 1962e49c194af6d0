# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.2.39",
# ]
#
# [tool.uv]
# exclude-newer = "2025-03-01T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    ticket: str
    reply: str


def draft(state: State):
    return {"answer": "On its way"}


print(StateGraph(State).add_node(draft).add_edge(START, "draft").compile().invoke({"ticket": "a parcel"}))
