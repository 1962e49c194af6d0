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
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    draft: str
    rounds: int


model = FakeListChatModel(responses=["First draft", "Second draft"])


def write(state: State):
    return {"draft": model.invoke("Write").content, "rounds": state["rounds"] + 1}


def route(state: State):
    return "again" if state["rounds"] < 2 else END


builder = StateGraph(State).add_node(write).add_edge(START, "write")
builder.add_conditional_edges("write", route, {"again": "write"})
result = builder.compile().invoke({"rounds": 0})
print(result)
