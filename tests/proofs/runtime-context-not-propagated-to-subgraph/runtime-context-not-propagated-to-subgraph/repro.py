# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.6.0",
#     "langgraph-prebuilt==0.6.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
import os
from dataclasses import dataclass
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime


@dataclass
class Context:
    username: str


class State(TypedDict):
    greeting: str


def greet(state: State, runtime: Runtime[Context]):
    return {"greeting": f"Hello {runtime.context.username}"}


welcome = StateGraph(State, context_schema=Context).add_node(greet).add_edge(START, "greet").compile()
builder = StateGraph(State, context_schema=Context).add_node("welcome", welcome).add_edge(START, "welcome")
result = builder.compile().invoke({"greeting": ""}, context=Context(username="sam"))
print(result)
