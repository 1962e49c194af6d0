# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==0.3.69",
#   "langgraph==0.4.10",
#   "langgraph-checkpoint==2.1.2",
# ]
# [tool.uv]
# exclude-newer = "2025-10-15T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    pages: list[str]
    done: int


def translate(state: State):
    return {"done": state["done"] + 1}


def route(state: State):
    return END if state["done"] >= len(state["pages"]) else "translate"


builder = StateGraph(State).add_node(translate).add_edge(START, "translate")
graph = builder.add_conditional_edges("translate", route).compile(checkpointer=InMemorySaver())

config = {"configurable": {"thread_id": "manual-7", "recursion_limit": 200}}
print(graph.invoke({"pages": [f"page {n}" for n in range(40)], "done": 0}, config)["done"])
