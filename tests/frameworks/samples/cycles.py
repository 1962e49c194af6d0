from typing import TypedDict

from elsewhere import foreign_router
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt


class State(TypedDict):
    tries: int
    text: str
    messages: list  # finds: messages-key-without-reducer
    left: RemainingSteps


def work(state):
    return {"text": "x"}


def count(state):
    return {"tries": state["tries"] + 1}


def until_three(state):
    return END if state["tries"] >= 3 else "a"


def until_stuck(state):
    if state.get("tries", 0) < 3:
        return "again"  # finds: cycle-without-exit
    return "done"


def chain(last):
    return StateGraph(State).add_sequence([("a", work), ("b", last)]).add_edge(START, "a")


chain(work).add_edge("b", "a")  # finds: cycle-without-exit
chain(work).add_conditional_edges("b", lambda s: "a" if s["text"] else "b")  # finds: cycle-without-exit
chain(work).add_conditional_edges("b", until_stuck, {"again": "a", "done": END})
chain(lambda state: Command(goto="a"))  # finds: cycle-without-exit

chain(count).add_conditional_edges("b", until_three)
chain(work).add_conditional_edges("b", lambda state: END if state["left"] < 2 else "a")
chain(work).add_conditional_edges("b", foreign_router, ["a", END])
chain(lambda state: interrupt("?")).add_edge("b", "a").compile(InMemorySaver())

agent = StateGraph(State).add_node("model", work).add_node(ToolNode([])).add_edge(START, "model")
agent.add_conditional_edges("model", tools_condition).add_edge("tools", "model")
