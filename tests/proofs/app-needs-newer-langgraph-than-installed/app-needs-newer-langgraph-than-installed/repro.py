# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==0.5.4",
#     "langgraph-prebuilt==0.5.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime


class Context(TypedDict):
    tone: str


class State(TypedDict):
    answer: str


def respond(state: State, runtime: Runtime[Context]):
    return {"answer": f"A {runtime.context['tone']} answer"}


graph = StateGraph(State, context_schema=Context).add_node(respond).add_edge(START, "respond").compile()
result = graph.invoke({"answer": ""}, context={"tone": "brief"})
print(result)
