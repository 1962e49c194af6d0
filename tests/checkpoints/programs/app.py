"""Graphs that write to a real saver, on any LangGraph from 0.2.

As a script it takes a JSON list of [function, store, arguments...] and prints the results.
"""

import dataclasses
import datetime
import json
import operator
import sys
import threading
import traceback
import uuid
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import langgraph.channels
import langgraph.types
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels import EphemeralValue, Topic, UntrackedValue
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Send
from pydantic import BaseModel
from typing_extensions import TypedDict

HAS_INTERRUPT = hasattr(langgraph.types, "interrupt")
HAS_DURABILITY = hasattr(langgraph.types, "Durability")
HAS_DELTA = hasattr(langgraph.channels, "DeltaChannel")


class Profile(BaseModel):
    name: str
    tags: list[str]


@dataclasses.dataclass
class Basket:
    items: list
    owner: str


class Chat(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    events: Annotated[list, operator.add]
    basket: Any
    values: dict
    hint: Annotated[Any, EphemeralValue]
    client: Annotated[Any, UntrackedValue]
    notices: Annotated[Any, Topic(Any)]


def delta_state():
    def reduce(old, writes):
        for write in writes:
            old = add_messages(old, write)
        return old

    class DeltaChat(TypedDict, total=False):
        messages: Annotated[list, langgraph.channels.DeltaChannel(reduce, snapshot_frequency=6)]
        events: Annotated[list, operator.add]
        basket: Any

    return DeltaChat


def new_id():
    return uuid.uuid4().hex[:8]


def ask(text="Where is my order?"):
    return {"messages": [HumanMessage(text, id=new_id())]}


def thread(name):
    return {"configurable": {"thread_id": name}}


def agent(saver, state=Chat, during_tool=lambda: None, **options):
    def model(state):
        call = {"name": "order", "args": {"ids": [1, 2]}, "id": f"call-{new_id()}"}
        return {
            "messages": [AIMessage("", tool_calls=[call], id=new_id())],
            "events": [{"id": new_id(), "tags": ["model"]}],
            "basket": Basket([{"sku": new_id()} for _ in range(3)], "ada"),
        }

    def tools(state):
        during_tool()
        [call] = [m for m in state["messages"] if getattr(m, "tool_calls", None)][-1].tool_calls
        return {"messages": [ToolMessage("shipped", tool_call_id=call["id"], id=new_id())]}

    def answer(state):
        return {"messages": [AIMessage("On its way.", id=new_id())], "events": [{"id": new_id(), "tags": []}]}

    return chain(state, model, tools, answer).compile(checkpointer=saver, **options)


def chain(state, *nodes):
    graph, previous = StateGraph(state), START
    for node in nodes:
        graph.add_node(node.__name__, node)
        graph.add_edge(previous, node.__name__)
        previous = node.__name__
    graph.add_edge(previous, END)
    return graph


def pause():
    langgraph.types.interrupt("approve?")


def fail():
    raise RuntimeError("the tool broke")


def assorted(saver):
    def fill(state):
        values = {
            "profile": Profile(name="ada", tags=["a"]),
            "when": datetime.datetime(2025, 1, 2, tzinfo=datetime.timezone.utc),
            "ids": {uuid.uuid4()},
            "raw": b"\xc1\x00",
        }
        return {"values": values, "hint": {"step": 1}, "client": {"socket": 3}, "notices": [{"n": 1}]}

    def overwrite(state):
        return {"hint": {"step": 2}, "notices": [], "basket": b"bytes"}

    def rest(state):
        return {"events": [], "basket": True}

    def finish(state):
        return {"hint": {"step": 4}, "basket": None}

    return chain(Chat, fill, overwrite, rest, finish).compile(checkpointer=saver)


def fan_out(saver):
    graph = StateGraph(Chat)
    graph.add_node("work", lambda item: {"events": [item]})
    for name in ("left", "right", "join"):
        graph.add_node(name, lambda state: {"events": [{"id": new_id()}]})
    graph.add_conditional_edges(START, lambda state: [Send("work", {"id": n}) for n in range(3)], ["work"])
    graph.add_edge("work", "left")
    graph.add_edge("work", "right")
    graph.add_edge(["left", "right"], "join")
    return graph.compile(checkpointer=saver)


def nested(saver, **options):
    graph = StateGraph(Chat)
    graph.add_node("inner", agent(None, **options))
    graph.add_edge(START, "inner")
    return graph.compile(checkpointer=saver)


def joined(saver):
    """An agent that stops before its tool, which waits for two nodes."""
    graph = StateGraph(Chat)
    for name in ("model", "tools"):
        graph.add_node(name, agent(None).builder.nodes[name].runnable)
    graph.add_node("other", lambda state: {"events": []})
    graph.add_edge(START, "model")
    graph.add_edge(START, "other")
    graph.add_edge(["model", "other"], "tools")
    return graph.compile(checkpointer=saver, interrupt_before=["tools"])


def turns(graph, name, count=2, **options):
    for _ in range(count):
        graph.invoke(ask(), thread(name), **options)


def edit(graph, name, **options):
    turns(graph, name, **options)
    first = graph.get_state(thread(name)).values["messages"][0]
    graph.update_state(thread(name), {"messages": [RemoveMessage(id=first.id)]}, as_node="answer")
    early = list(graph.get_state_history(thread(name)))[-2]
    graph.invoke(None, early.config, **options)
    graph.invoke(None, graph.update_state(early.config, ask("And the other?")), **options)


def write_healthy(saver):
    turns(agent(saver), "chat", 3)
    turns(assorted(saver), "assorted")
    turns(fan_out(saver), "fan-out")
    turns(nested(saver), "nested")
    turns(agent(saver, interrupt_before=["tools"]), "breakpoint", 1)
    turns(nested(saver, interrupt_before=["tools"]), "nested-breakpoint", 1)
    turns(joined(saver), "join-breakpoint", 1)
    edit(agent(saver), "edited")
    if HAS_INTERRUPT:
        turns(nested(saver, during_tool=pause), "nested-paused", 1)
        write_paused(saver, "paused")
        write_paused(saver, "resumed")
        resume(saver, "resumed")
        with suppress(RuntimeError):
            turns(agent(saver, during_tool=fail), "failed-then-paused", 1)
        agent(saver, during_tool=pause).invoke(None, thread("failed-then-paused"))
    if HAS_DURABILITY:
        turns(agent(saver), "exit", 3, durability="exit")
        turns(assorted(saver), "exit-assorted", 3, durability="exit")
        turns(nested(saver, during_tool=pause), "exit-paused", 1, durability="exit")
    if HAS_DELTA:
        turns(agent(saver, delta_state()), "delta", 4)
        turns(agent(saver, delta_state()), "delta-exit", 4, durability="exit")
        edit(agent(saver, delta_state()), "delta-edited")
        edit(agent(saver, delta_state()), "delta-exit-edited", durability="exit")
        turns(agent(saver), "delta-migrated", 1)
        turns(agent(saver, delta_state()), "delta-migrated", 1)
        turns(agent(saver, delta_state(), during_tool=pause), "delta-paused", 1)
        write_delta_edits(saver)


def write_delta_edits(saver):
    review(agent(saver, delta_state(), interrupt_before=["tools"]), "delta-reviewed")
    start_over(saver, "delta-overwritten")


def review(graph, name):
    """Edit the state between a tool call and its result."""
    turns(graph, name, 1)
    graph.update_state(thread(name), {"events": [{"approved": True}]}, as_node="model")
    graph.invoke(None, thread(name))


def start_over(saver, name):
    """Drop a conversation that has an unanswered call."""

    def forget(state):
        return {"messages": langgraph.types.Overwrite(ask()["messages"])}

    with suppress(RuntimeError):
        turns(agent(saver, delta_state(), during_tool=fail), name, 1)
    turns(chain(delta_state(), forget).compile(checkpointer=saver), name, 1)


def write_sends(saver):
    """Threads that stop just after a step that sent tasks, and just after those tasks."""
    graph = fan_out(saver)
    turns(graph, "sent", 1)
    graph.invoke(ask(), thread("sent"), interrupt_before=["work"])
    graph.invoke(ask(), thread("worked"), interrupt_before=["left"])


def next_tasks(saver, name):
    return sorted(fan_out(saver).get_state(thread(name)).next)


def write_paused(saver, name):
    turns(agent(saver), name, 1)
    turns(agent(saver, during_tool=pause), name, 1)


def write_unanswered(saver):
    """Threads whose tool failed: left there, or carried on with a new turn."""
    for prefix, state in [("", Chat), *([("delta-", delta_state())] if HAS_DELTA else [])]:
        for name in ("failed", "went-on"):
            with suppress(RuntimeError):
                turns(agent(saver, state, during_tool=fail), prefix + name, 1)
        turns(agent(saver, state), prefix + "went-on", 1)


def resume(saver, name):
    state = agent(saver, during_tool=pause).invoke(langgraph.types.Command(resume="yes"), thread(name))
    return [message.type for message in state["messages"]]


def new_turn(saver, name):
    """List a thread's history and take a turn. Returns what a provider would be sent."""
    assert list(saver.list(thread(name)))

    def reply(state):
        return {"messages": [AIMessage("Hello again.", id=new_id())]}

    graph = chain(delta_state() if name.startswith("delta") else Chat, reply).compile(checkpointer=saver)
    return [message.type for message in graph.invoke(ask(), thread(name))["messages"]]


def load_error(saver, name):
    """The traceback of listing a thread's history, if that fails."""
    try:
        list(saver.list(thread(name)))
    except Exception:
        return traceback.format_exc()
    return None


@contextmanager
def mid_run(saver, name):
    """Hold a real run inside its tool."""
    entered, released = threading.Event(), threading.Event()
    graph = agent(saver, during_tool=lambda: (entered.set(), released.wait()))
    runner = threading.Thread(target=turns, args=(graph, name, 1), kwargs={"durability": "sync"})
    runner.start()
    try:
        assert entered.wait(120)
        yield
    finally:
        released.set()
        runner.join()


@contextmanager
def saver_for(store):
    if str(store).startswith("postgresql://"):
        from langgraph.checkpoint.postgres import PostgresSaver as Saver
    else:
        from langgraph.checkpoint.sqlite import SqliteSaver as Saver
    with Saver.from_conn_string(str(store)) as saver:
        saver.setup()
        yield saver


if __name__ == "__main__":
    results = []
    for action, store, *arguments in json.loads(sys.argv[1]):
        with saver_for(store) as opened:
            results.append(globals()[action](opened, *arguments))
    print(json.dumps(results))
