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
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    code: str
    variables: dict


model = FakeListChatModel(responses=["import math\narea = round(math.pi * 4, 2)"])


def write(state: State):
    return {"code": model.invoke("Area of a circle of radius 2").content}


def execute(state: State):
    scope = {}
    exec(state["code"], {}, scope)
    return {"variables": scope}


builder = StateGraph(State).add_sequence([write, execute]).add_edge(START, "write")
graph = builder.compile(checkpointer=InMemorySaver())
result = graph.invoke({"variables": {}}, {"configurable": {"thread_id": "1"}})
print(result["variables"])
