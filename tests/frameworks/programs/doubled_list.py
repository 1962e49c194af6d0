import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    prices: Annotated[list[int], operator.add]
    names: list[str]


def quote(state):
    return {"prices": [3]}


def name(state):
    return {"names": ["tea"]}


naming = StateGraph(State).add_node(name).add_edge(START, "name").compile()
graph = StateGraph(State).add_sequence([quote, ("naming", naming)]).add_edge(START, "quote").compile()
result = graph.invoke({})
[price] = result["prices"]
