# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    steps: Annotated[list[str], operator.add]


def pack(state: State):
    state["steps"].append("packed")
    return {"steps": state["steps"]}


graph = StateGraph(State).add_node(pack).add_edge(START, "pack").compile()
steps = graph.invoke({"steps": ["ordered"]})["steps"]
assert steps == ["ordered", "packed"], steps
