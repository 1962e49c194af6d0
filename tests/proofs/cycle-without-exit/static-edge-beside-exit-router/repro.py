# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    drafts: int


def write(state: State):
    return {"drafts": state["drafts"] + 1}


def review(state: State):
    return {}


builder = StateGraph(State).add_sequence([write, review]).add_edge(START, "write")
builder.add_conditional_edges("review", lambda state: END if state["drafts"] >= 3 else "write")
builder.add_edge("review", "write")
assert builder.compile().invoke({"drafts": 0}, {"recursion_limit": 25}) == {"drafts": 3}
