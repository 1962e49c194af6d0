import contextlib
import smtplib
from typing import TypedDict

import requests
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.tools import tool
from langgraph import types
from langgraph.checkpoint.memory import MemorySaver
from langgraph.errors import GraphInterrupt
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt as pause


class State(TypedDict):
    answer: str


def ask():
    return types.interrupt("?")


def bare(state):
    try:
        ask()
    except:  # noqa: E722  # finds: interrupt-swallowed
        print("failed")


def suppressed(state):
    with contextlib.suppress(Exception):  # finds: interrupt-swallowed
        pause("?")


def converted(state):
    try:
        pause("?")
    except (ValueError, Exception) as error:  # finds: interrupt-swallowed
        raise RuntimeError from error


def careful(state):
    try:
        ask()
    except GraphInterrupt:
        raise
    except Exception:
        print("failed")
    try:
        ask()
    except Exception as error:
        print(error)
        raise
    try:
        ask()
    except ValueError:
        pause("in a handler")


def notify():
    smtplib.SMTP("mail").sendmail("a", "b", "c")


def charges_first(state):
    requests.post("https://pay.example/charge")  # finds: side-effect-before-interrupt
    notify()  # finds: side-effect-before-interrupt
    ask()


@task
def notify_once():
    notify()


def harmless(state):
    requests.get("https://pay.example/quote")
    notify_once().result()
    if state.get("answer"):
        notify()
        return
    ask()
    notify()


nodes = [bare, suppressed, converted, careful, charges_first, harmless]
StateGraph(State).add_sequence(nodes).compile(checkpointer=MemorySaver())

subgraph = StateGraph(State).add_node(careful).compile()


def runs_subgraph(state):
    try:
        subgraph.invoke(state)
    except Exception:  # finds: interrupt-swallowed
        print("failed")


saved = StateGraph(State).add_node("sub", subgraph).add_node(runs_subgraph).compile(MemorySaver())
try:
    saved.invoke({}, {"configurable": {"thread_id": "1"}})
except Exception:
    print("Outside the graph, a pause is not an exception.")

builder = StateGraph(State).add_node(harmless).add_edge(START, "harmless")
builder.compile().invoke({})  # finds: interrupt-without-checkpointer


@tool
def refund(order: str):
    """Refund an order."""
    return ask()


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except Exception as error:  # finds: interrupt-swallowed
        return str(error)


agent = create_agent("model", [refund], middleware=[report_errors])  # finds: interrupt-without-checkpointer
agent.invoke({})


@entrypoint(checkpointer=MemorySaver())
def workflow(inputs):
    notify()  # finds: side-effect-before-interrupt
    return ask()
