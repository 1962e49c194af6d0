# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import sqlite3
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

db = sqlite3.connect(":memory:", check_same_thread=False)
db.execute("CREATE TABLE tickets (subject TEXT PRIMARY KEY)")


class State(TypedDict):
    subject: str
    approved: bool


def escalate(state: State):
    db.execute("INSERT INTO tickets VALUES (?)", [state["subject"]])
    approved = interrupt("Escalate?")
    return {"approved": approved}


builder = StateGraph(State).add_node(escalate).add_edge(START, "escalate")
graph = builder.compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "1"}}
graph.invoke({"subject": "Parcel is late"}, config)
assert graph.invoke(Command(resume=True), config)["approved"]
