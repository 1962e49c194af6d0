# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==1.0.4",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "numpy==2.3.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

import numpy as np
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

LIBRARY = {"bees": [0.9, 0.1], "wasps": [0.2, 0.8]}


class State(TypedDict):
    query: list[float]
    hits: list[dict]


def rank(state: State):
    hits = [{"title": title, "score": np.dot(vector, state["query"])} for title, vector in LIBRARY.items()]
    return {"hits": sorted(hits, key=lambda hit: -hit["score"])}


graph = StateGraph(State).add_node(rank).add_edge(START, "rank").compile(checkpointer=InMemorySaver())
result = graph.invoke({"query": [1.0, 0.0]}, {"configurable": {"thread_id": "1"}})
print(result["hits"])
