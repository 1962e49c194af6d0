# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==0.3.51",
#     "langgraph==0.3.25",
# ]
#
# [tool.uv]
# exclude-newer = "2025-04-10T00:00:00Z"
# ///
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.graph import START, StateGraph


class State(TypedDict):
    text: str
    summary: str


def summarise(state: State):
    return {"summary": state["text"].split(".")[0]}


builder = StateGraph(State)
builder.add_node("summary", summarise)
builder.add_edge(START, "summary")
result = builder.compile().invoke({"text": "Bees dance. Wasps do not."})
print(result["summary"])
