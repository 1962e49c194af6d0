# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==0.3.34",
#   "langgraph-checkpoint==2.0.25",
# ]
# [tool.uv]
# exclude-newer = "2025-05-03T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    draft: str


def review(state: State):
    return {"draft": interrupt({"please_edit": state["draft"]})}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "1"}}
result = graph.invoke({"draft": "Dear custmer"}, config)
print(result["__interrupt__"][0].value)
print(graph.invoke(Command(resume="Dear customer"), config))
