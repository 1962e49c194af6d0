# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-anthropic==1.9.3",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import sqlite3
from typing import TypedDict

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel


class ApprovalTask(BaseModel):
    title: str


class Customer(BaseModel):
    name: str
    tier: str


def open_saver():
    serde = JsonPlusSerializer(allowed_msgpack_modules=[("__main__", "ApprovalTask")])
    return SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False), serde=serde)


class Ticket(TypedDict, total=False):
    customer: Customer
    decision: str
    reply: str


def identify(state: Ticket):
    return {"customer": Customer(name="Ines", tier="gold")}


def review(state: Ticket):
    return {"decision": interrupt(ApprovalTask(title="Refund request"))}


def answer(state: Ticket):
    return {"reply": f"Dear {state['customer'].name}, your refund is {state['decision']}."}


builder = StateGraph(Ticket).add_sequence([identify, review, answer]).add_edge(START, "identify")
graph = builder.compile(checkpointer=open_saver())
config = {"configurable": {"thread_id": "t-19"}}
graph.invoke({}, config)
print(graph.invoke(Command(resume="approved"), config)["reply"])
