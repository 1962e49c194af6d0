# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import uuid
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

config = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    trace: int | str


def start(state: State):
    return {"trace": uuid.uuid4().int}


graph = StateGraph(State).add_node(start).add_edge(START, "start").compile(checkpointer=InMemorySaver())
print(graph.invoke({"trace": 0}, config))
