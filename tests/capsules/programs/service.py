"""A chat whose graph fails on "boom" once the thread has a past. It runs as a service or as a worker."""

import os
from contextlib import asynccontextmanager
from typing import Annotated

from asking import ask
from fastapi import FastAPI, Header, HTTPException
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

import crashlab

crashlab.init(capture=True)


def answer(state, config, store):
    texts = [message.content for message in state["messages"]]
    place = ("notes", config["configurable"]["thread_id"])
    note = store.get(place, "first")
    said = ask(" / ".join(texts), wait=0.2)
    if texts[-1].startswith("boom"):
        raise LookupError(said, note.value, type(state["messages"][1]).__name__)
    store.put(place, "first", {"text": texts[0]})
    return {"messages": [AIMessage("noted")]}


builder = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")


def chat(graph, thread, text):
    graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})


@asynccontextmanager
async def lifespan(app):
    ask("starting up")
    with SqliteSaver.from_conn_string(os.environ["DATABASE"]) as saver:
        app.state.graph = builder.compile(checkpointer=saver, store=InMemoryStore())
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/chat/{thread}")
def post(thread: str, message: dict, authorization: Annotated[str, Header()]):
    if authorization != f"Bearer {os.environ['SERVICE_TOKEN']}":
        raise HTTPException(401)
    chat(app.state.graph, thread, message["text"])
