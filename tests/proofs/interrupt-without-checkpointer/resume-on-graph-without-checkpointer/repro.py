# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

SAVERS = {"memory": InMemorySaver()}
settings = {"persistence": "in-memory"}


class State(TypedDict):
    amount: int
    approved: bool


def review(state: State):
    return {"approved": interrupt(f"Refund {state['amount']}?")}


builder = StateGraph(State).add_node(review).add_edge(START, "review")
graph = builder.compile(checkpointer=SAVERS.get(settings["persistence"]))
config = {"configurable": {"thread_id": "1"}}
print(graph.invoke({"amount": 40}, config)["__interrupt__"])
result = graph.invoke(Command(resume=True), config)
print(result)
