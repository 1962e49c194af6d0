"""Each scenario reads the run config with no run under way. The output is their tracebacks, by name."""

import asyncio
import json
import traceback
from functools import partial, wraps
from typing import Any, TypedDict

from fastapi import BackgroundTasks, FastAPI
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode


class State(TypedDict, total=False):
    work: Any


def tenant():
    return get_config()["configurable"]["tenant"]


def rows():
    yield tenant()


def with_generator(state):
    return {"work": rows()}


async def events():
    yield tenant()


def with_async_generator(state):
    return {"work": events()}


async def upload():
    return tenant()


def with_coroutine(state):
    return {"work": upload()}


def with_expression(state):
    return {"work": (tenant() + part for part in "ab")}


def with_closure(state):
    def notify():
        return tenant()

    return {"work": notify}


def with_lambda(state):
    return {"work": lambda: tenant()}


def bill(amount):
    return tenant(), amount


def with_partial(state):
    return {"work": partial(bill, 3)}


class Receipt:
    def render(self):
        return tenant()


def with_object(state):
    return {"work": Receipt()}


def lines():
    yield tenant()


@tool(response_format="content_and_artifact")
def export():
    """Export the report."""
    return "ready", lines()


def pages():
    yield tenant()


def with_pages(state):
    return {"work": pages()}


queued = []


def archive():
    return tenant()


def with_queue(state):
    queued.append(archive)
    return {"work": None}


def drain():
    work_of(with_queue)
    for job in queued:
        job()


def lookup(query):
    return tenant()


def with_runnable(state):
    return {"work": RunnableLambda(lookup).invoke("inside")}


def logged(function):
    @wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@logged
def greet(state):
    return {"work": tenant()}


def work_of(node):
    graph = StateGraph(State).add_node("make", node).add_edge(START, "make").compile()
    return graph.invoke({}, {"configurable": {"tenant": "acme"}})["work"]


app = FastAPI()


@app.get("/async-body")
def stream_events():
    return StreamingResponse(work_of(with_async_generator))


@app.get("/body")
def stream_rows():
    return StreamingResponse(work_of(with_generator))


@app.get("/background")
def bill_later(tasks: BackgroundTasks):
    tasks.add_task(work_of(with_partial))


@app.get("/direct")
def greet_at_once():
    return greet({})


def scenario(name):
    if name.startswith("/"):
        TestClient(app).get(name)
    if name == "generator":
        for row in work_of(with_generator):
            print(row)
    if name == "coroutine":
        asyncio.run(work_of(with_coroutine))
    if name == "expression":
        print(list(work_of(with_expression)))
    if name == "closure":
        done = work_of(with_closure)
        done()
    if name == "closure by its own name":
        notify = work_of(with_closure)
        notify()
    if name == "queued":
        drain()
    if name == "lambda":
        work_of(with_lambda)()
    if name == "method":
        work_of(with_object).render()
    if name == "tool":
        tools = StateGraph(MessagesState).add_node(ToolNode([export])).add_edge(START, "tools").compile()
        call = AIMessage("", tool_calls=[{"name": "export", "args": {}, "id": "1"}])
        next(tools.invoke({"messages": [call]})["messages"][-1].artifact)
    if name == "generator made outside too":
        work_of(with_pages)
        own = pages()
        next(own)
    if name == "function shared with a node":
        work_of(with_runnable)
        sorted(["outside"], key=lookup)
    if name == "decorated node called directly":
        work_of(greet)
        greet({})


found = {}
for name in json.loads(input()):
    try:
        scenario(name)
    except RuntimeError:
        found[name] = traceback.format_exc()
print(json.dumps(found))
