# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==0.2.60",
# ]
# [tool.uv]
# exclude-newer = "2025-01-25T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph


class Interview(TypedDict):
    expert: str
    notes: str


class Report(TypedDict):
    experts: list[str]
    sources: list[str]


def ask(state: Interview):
    return {"notes": f"notes from the {state['expert']}"}


interview = StateGraph(Interview).add_node(ask).add_edge(START, "ask").compile()


def conduct_interviews(state: Report):
    return {"sources": [interview.invoke({"expert": name})["notes"] for name in state["experts"]]}


builder = StateGraph(Report).add_node(conduct_interviews).add_edge(START, "conduct_interviews")
graph = builder.compile(checkpointer=MemorySaver())
print(graph.invoke({"experts": ["doctor", "nurse"]}, {"configurable": {"thread_id": "1"}})["sources"])
