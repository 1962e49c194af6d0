# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    approved: bool


def review(state: State):
    return {"approved": interrupt("Publish?")}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile()
config = {"configurable": {"thread_id": "1"}}
graph.invoke({"approved": False}, config)
assert graph.invoke(Command(resume=True), config)["approved"]
