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
import operator
import os
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt


class State(TypedDict):
    orders: list[int]
    refunded: Annotated[list[int], operator.add]


def refund(task: dict):
    approved = interrupt(f"Refund order {task['order']}?")
    return {"refunded": [task["order"]] if approved else []}


builder = StateGraph(State).add_node(refund)
builder.add_conditional_edges(START, lambda state: [Send("refund", {"order": n}) for n in state["orders"]])
graph = builder.compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "1"}}
paused = graph.invoke({"orders": [7, 8]}, config)
result = graph.invoke(Command(resume=True), config)
print(result)
