"""Graphs that crash, in pairs that look alike from the traceback."""

import asyncio
import itertools
import logging
import operator
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.config import get_config
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt
from scenarios import play_all, scenario

LIMIT = {"recursion_limit": 20}
THREAD = {"configurable": {"thread_id": "1"}}
GOAL = 40
log = logging.getLogger("app")


class State(TypedDict, total=False):
    todo: list
    count: int
    attempts: int
    text: str
    done: bool
    answer: str
    trail: Annotated[list, operator.iadd]


def chain(*nodes, saver=None):
    return (
        StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(checkpointer=saver)
    )


def loop(work, route, schema=State):
    return (
        StateGraph(schema)
        .add_node("work", work)
        .add_edge(START, "work")
        .add_conditional_edges("work", route)
        .compile()
    )


def count_up(state):
    return {"count": state["count"] + 1}


def need_answer(state):
    return {"text": state["answer"]}


@scenario
def pool_in_node():
    def fan_out(state):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(get_config).result()

    chain(fan_out).invoke({"count": 0})


@scenario
async def async_node_reads_config():
    async def read(state):
        get_config()

    await chain(read).ainvoke({"count": 0})


@scenario
async def async_node_uses_executor():
    async def read(state):
        await asyncio.get_running_loop().run_in_executor(None, get_config)

    await chain(read).ainvoke({"count": 0})


@scenario
def node_called_directly():
    chain(count_up).invoke({"count": 0})
    get_config()


@scenario
def closure_of_a_node_called_later():
    kept = []

    def keep(state):
        def notify():
            get_config()

        kept.append(notify)

    chain(keep).invoke({"count": 0})
    [notify] = kept
    notify()


@scenario
async def two_writers():
    builder = StateGraph(State).add_node("left", count_up).add_node("right", count_up)
    await builder.add_edge(START, "left").add_edge(START, "right").compile().ainvoke({"count": 0})


@scenario
def one_writer_sent_twice():
    builder = StateGraph(State).add_node("each", count_up)
    builder.add_conditional_edges(START, lambda state: [Send("each", state)] * 2).compile().invoke(
        {"count": 0}
    )


@scenario
def goto_beside_edge():
    builder = StateGraph(State).add_node("left", count_up).add_node("right", count_up)
    builder.add_node("choose", lambda state: Command(goto="right")).add_edge("choose", "left")
    builder.add_edge(START, "choose").compile().invoke({"count": 0})


@scenario
def dropped_write():
    def decide(state):
        return {"verdict": "yes", "count": 1}

    def use(state):
        return {"text": state["verdict"]}

    chain(decide, use).invoke({"count": 0})


@scenario
def other_key_dropped():
    def decide(state):
        return {"verdict": "yes"}

    chain(decide, need_answer).invoke({"count": 0})


def ask(state):
    return {"answer": interrupt("may I?")}


@scenario
def swallowed_interrupt():
    def careless(state):
        try:
            return ask(state)
        except Exception:
            return {"count": 1}

    chain(careless, need_answer, saver=MemorySaver()).invoke({"count": 0}, THREAD)


@scenario
def swallowed_interrupt_of_subgraph():
    inner = chain(ask)

    def careless(state):
        try:
            return inner.invoke(state)
        except Exception:
            return {"count": 1}

    chain(careless, need_answer, saver=MemorySaver()).invoke({"count": 0}, THREAD)


@scenario
def honest_pause_then_bug():
    def forgetful(state):
        ask(state)

    graph = chain(forgetful, need_answer, saver=MemorySaver())
    graph.invoke({"count": 0}, THREAD)
    graph.invoke(Command(resume="yes"), THREAD)


@scenario
def resumed_on_a_new_saver():
    def confirm(state):
        return {"answer": interrupt(state["count"])}

    chain(confirm, saver=MemorySaver()).invoke({"count": 0}, THREAD)
    chain(confirm, saver=MemorySaver()).invoke(Command(resume="yes"), THREAD)


@scenario
def work_list():
    graph = loop(lambda state: {"todo": state["todo"][1:]}, lambda state: "work" if state["todo"] else END)
    graph.invoke({"todo": list(range(50))}, LIMIT)


@scenario
async def counter_below_bound():
    async def route(state):
        log.info("at %s", state["count"])
        return END if state["count"] >= GOAL else "work"

    await loop(count_up, route).ainvoke({"count": 0}, LIMIT)


@scenario
def counter_below_a_distant_bound():
    graph = loop(count_up, lambda state: END if state["count"] >= 3 * GOAL else "work")
    graph.invoke({"count": 0}, {"recursion_limit": 100})


@scenario
def goto_loop_below_bound():
    def work(state):
        return Command(goto="work" if state["count"] < GOAL else END, update=count_up(state))

    StateGraph(State).add_node(work).add_edge(START, "work").compile().invoke({"count": 0}, LIMIT)


@scenario
def long_chain():
    builder = StateGraph(State).add_sequence([(f"n{n}", count_up) for n in range(30)])
    builder.add_edge(START, "n0").compile().invoke({"count": 0}, LIMIT)


@scenario
def counter_steps_over_bound():
    graph = loop(
        lambda state: {"count": state["count"] + 3}, lambda state: END if state["count"] == 10 else "work"
    )
    graph.invoke({"count": 0}, LIMIT)


@scenario
def counter_never_written():
    graph = loop(count_up, lambda state: END if state.get("attempts", 0) >= 3 else "work")
    graph.invoke({"count": 0}, LIMIT)


@scenario
def wording_differs_while_counting():
    def route(state):
        return END if state["text"] == "approved" else "work"

    loop(lambda state: {**count_up(state), "text": "Approved."}, route).invoke({"count": 0}, LIMIT)


@scenario
def wording_of_last_message_differs():
    def route(state):
        return END if state["messages"][-1].content == "DONE" else "work"

    loop(lambda state: {"messages": [AIMessage("Done.")]}, route, MessagesState).invoke(
        {"messages": []}, LIMIT
    )


@scenario
def state_repeats():
    words = itertools.cycle(["no", "not yet"])
    graph = loop(lambda state: {"text": next(words)}, lambda state: END if random.random() > 1 else "work")
    graph.invoke({"count": 0}, LIMIT)


@scenario
def static_edge_beside_router():
    builder = StateGraph(State).add_node("work", count_up).add_node("check", lambda state: None)
    builder.add_edge(START, "work").add_edge("work", "check").add_edge("check", "work")
    builder.add_conditional_edges("check", lambda state: END if state["count"] > GOAL else "work")
    builder.compile().invoke({"count": 0}, LIMIT)


@scenario
def flag_set_at_the_end():
    def work(state):
        return {**count_up(state), **({"done": True} if state["count"] > GOAL else {})}

    loop(work, lambda state: END if state.get("done") else "work").invoke({"count": 0}, LIMIT)


@scenario
def error_count_rightly_at_zero():
    def work(state):
        return {**count_up(state), "done": state["count"] > GOAL}

    graph = loop(work, lambda state: END if state["done"] or state["attempts"] >= 3 else "work")
    graph.invoke({"count": 0, "attempts": 0}, LIMIT)


@scenario
def any_other_wording_leaves():
    def work(state):
        return {**count_up(state), "text": "WORK" if state["count"] < GOAL else "STOP"}

    loop(work, lambda state: "work" if state["text"] == "WORK" else END).invoke({"count": 0}, LIMIT)


@scenario
def router_with_side_effects():
    asked = []

    def route(state):
        asked.append(state["count"])
        print("routed", state["count"], file=sys.stderr)
        return END if state["count"] > GOAL else "work"

    loop(count_up, route).invoke({"count": 0}, LIMIT)


def agent(lookup):
    ids = itertools.count()

    def model(state):
        return {
            "messages": [AIMessage("", tool_calls=[{"name": "lookup", "args": {}, "id": f"c{next(ids)}"}])]
        }

    tools = ToolNode([tool("lookup", description="Look it up.")(lookup)], handle_tool_errors=True)
    builder = StateGraph(MessagesState).add_node(model).add_node("tools", tools).add_edge(START, "model")
    return builder.add_conditional_edges("model", tools_condition).add_edge("tools", "model").compile()


@scenario
async def tool_keeps_failing():
    await agent(lambda: {}["price"]).ainvoke({"messages": []}, LIMIT)


@scenario
def messages_just_grow():
    agent(lambda: "fine").invoke({"messages": []}, LIMIT)


class LateSaver(MemorySaver):
    """Saves nothing until the last node has run, which a slow database does by chance."""

    last_node_ran = threading.Event()

    def put(self, *args):
        self.last_node_ran.wait()
        return super().put(*args)


def run_in_place():
    def first(state):
        return {"trail": [1]}

    def second(state):
        return {"trail": [2]}

    def last(state):
        LateSaver.last_node_ran.set()

    graph = chain(first, second, last, saver=LateSaver())
    graph.invoke({"trail": [0]}, THREAD)
    return graph


@scenario
def wrong_history_read_back():
    history = list(run_in_place().get_state_history(THREAD))
    assert [0, 1] in [each.values["trail"] for each in history]


@scenario
async def wrong_history_read_back_async():
    class LateAsyncSaver(MemorySaver):
        async def aput(self, *args):
            await finished.wait()
            return await super().aput(*args)

    def first(state):
        return {"trail": [1]}

    async def last(state):
        state["trail"].clear()
        finished.set()

    finished = asyncio.Event()
    graph = chain(first, last, saver=LateAsyncSaver())
    await graph.ainvoke({"trail": [0]}, THREAD)
    [each.values["trail"][0] async for each in graph.aget_state_history(THREAD)]


@scenario
def wrong_history_never_read():
    assert run_in_place() is None


play_all()
