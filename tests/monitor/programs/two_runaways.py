"""Two graphs that never stop, run twice each by the same line. Their tracebacks are equal."""

import logging
import sys
from typing import TypedDict

import crashlab

crashlab.init(sys.argv[1])

from langgraph.errors import GraphRecursionError  # noqa: E402
from langgraph.graph import START, StateGraph  # noqa: E402


class State(TypedDict):
    done: bool


def runaway(node):
    builder = StateGraph(State).add_node(node, lambda _: {"done": False}).add_edge(START, node)
    return builder.add_edge(node, node).compile()


for node in ("planner", "critic") * 2:
    try:
        runaway(node).invoke({"done": False}, {"recursion_limit": 12})
    except GraphRecursionError:
        logging.exception("The run failed")
# The events are sent in the background; the test closes our input once it has them.
sys.stdin.read()
