# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from langgraph.graph import START, StateGraph

if TYPE_CHECKING:
    from langchain_core.documents import Document


class State(TypedDict):
    sources: list[Document]


def retrieve(state: State):
    return {"sources": []}


print(StateGraph(State).add_node(retrieve).add_edge(START, "retrieve").compile().invoke({"sources": []}))
