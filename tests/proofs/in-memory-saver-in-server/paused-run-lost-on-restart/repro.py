# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langchain-core==1.9.6",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "fastapi==0.168.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from contextlib import asynccontextmanager
from typing import TypedDict

from fastapi import FastAPI
from fastapi.testclient import TestClient
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict):
    order: str
    decision: str


def review(state: State):
    return {"decision": interrupt(state["order"])}


builder = StateGraph(State).add_node(review).add_edge(START, "review")
graph = None


@asynccontextmanager
async def lifespan(app):
    global graph
    graph = builder.compile(checkpointer=InMemorySaver())
    yield


app = FastAPI(lifespan=lifespan)


@app.post("/orders/{order}")
def submit(order: str):
    graph.invoke({"order": order}, {"configurable": {"thread_id": order}})


@app.post("/orders/{order}/{decision}")
def decide(order: str, decision: str):
    return graph.invoke(Command(resume=decision), {"configurable": {"thread_id": order}})


with TestClient(app) as before_restart:
    before_restart.post("/orders/A-17")
with TestClient(app) as after_restart:
    assert after_restart.post("/orders/A-17/accept").json()["decision"] == "accept"
