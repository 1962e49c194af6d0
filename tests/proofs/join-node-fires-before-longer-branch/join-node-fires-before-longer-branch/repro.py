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

from langgraph.graph import START, StateGraph


class State(TypedDict):
    topic: str
    news: str
    papers: list[str]
    digest: str
    report: str


def find_news(state: State):
    return {"news": "Bees are back."}


def find_papers(state: State):
    return {"papers": ["Hive dynamics"]}


def summarise(state: State):
    return {"digest": ", ".join(state["papers"])}


def write(state: State):
    return {"report": f"{state['news']} {state['digest']}"}


builder = StateGraph(State).add_node(find_news).add_node(find_papers).add_node(summarise).add_node(write)
builder.add_edge(START, "find_news").add_edge(START, "find_papers").add_edge("find_papers", "summarise")
builder.add_edge("find_news", "write").add_edge("summarise", "write")
result = builder.compile().invoke({"topic": "bees"})
print(result["report"])
