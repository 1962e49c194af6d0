# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.4.10",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    ticket: str
    reply: str


def draft(state: State):
    return {"reply": f"About {state['ticket']}"}


builder = StateGraph(State).add_node("reply", draft).add_edge(START, "reply")
print(builder.compile().invoke({"ticket": "a refund"}))
