# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    audience: str
    sections: list[str]
    section: str
    drafts: Annotated[list[str], operator.add]


def plan(state: State):
    return {"sections": ["costs", "risks"]}


def assign(state: State):
    return [Send("write", {"section": name}) for name in state["sections"]]


def write(state: State):
    return {"drafts": [f"{state['section']} explained for {state['audience']}"]}


builder = StateGraph(State).add_node(plan).add_node(write).add_edge(START, "plan")
builder.add_conditional_edges("plan", assign, ["write"])
print(builder.compile().invoke({"audience": "the board"})["drafts"])
