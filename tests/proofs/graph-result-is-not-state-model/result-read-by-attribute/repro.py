# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.4.10",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
from langgraph.graph import START, StateGraph
from pydantic import BaseModel


class State(BaseModel):
    ticket: str
    reply: str = ""


def draft(state: State):
    return {"reply": f"About {state.ticket}"}


graph = StateGraph(State).add_node(draft).add_edge(START, "draft").compile()
print(graph.invoke(State(ticket="a refund")).reply)
