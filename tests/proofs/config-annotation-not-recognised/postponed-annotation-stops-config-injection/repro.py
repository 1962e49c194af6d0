# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-anthropic==1.9.3",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
from __future__ import annotations

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph

INDEXES = {"acme": ["Returns are free.", "Shipping takes two days."]}


class State(TypedDict, total=False):
    question: str
    passages: list[str]


def retrieve(state: State, config: RunnableConfig | None = None):
    settings = (config or {}).get("configurable", {})
    index = INDEXES[settings["tenant"]]
    return {"passages": [p for p in index if state["question"] in p]}


graph = StateGraph(State).add_node(retrieve).add_edge(START, "retrieve").compile()
print(graph.invoke({"question": "Returns"}, {"configurable": {"tenant": "acme"}})["passages"])
