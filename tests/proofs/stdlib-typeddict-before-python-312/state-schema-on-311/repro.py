# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "langgraph==1.0.3",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    ticket: str
    reply: str


def draft(state: State):
    return {"reply": f"About {state['ticket']}"}


print(StateGraph(State).add_node(draft).add_edge(START, "draft").compile().get_input_jsonschema())
