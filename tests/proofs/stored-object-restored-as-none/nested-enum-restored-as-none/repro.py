# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os
from enum import StrEnum
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel


class Ticket(BaseModel):
    class Priority(StrEnum):
        LOW = "low"
        HIGH = "high"

    title: str
    priority: Priority


class State(TypedDict):
    ticket: Ticket
    queue: str


def classify(state: State):
    return {"ticket": Ticket(title="Site is down", priority="high")}


def assign(state: State):
    team = interrupt("Which team?")
    return {"queue": f"{team}-{state['ticket'].priority.value}"}


builder = StateGraph(State).add_sequence([classify, assign]).add_edge(START, "classify")
graph = builder.compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "1"}}
graph.invoke({"queue": ""}, config)
result = graph.invoke(Command(resume="ops"), config)
print(result["queue"])
