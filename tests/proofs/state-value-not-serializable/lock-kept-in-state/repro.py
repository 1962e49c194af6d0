# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import threading
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    claim: Any


def reserve(state: State):
    return {"claim": threading.Lock()}


graph = StateGraph(State).add_node(reserve).add_edge(START, "reserve").compile(checkpointer=InMemorySaver())
assert graph.invoke({"claim": None}, {"configurable": {"thread_id": "1"}})["claim"]
