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

from langgraph.graph import START, StateGraph


class State(TypedDict):
    topic: str
    news: str
    papers: str


def find_news(state: State):
    return {"news": f"News on {state['topic']}"}


def find_papers(state: State):
    return {"papers": f"Papers on {state['topic']}"}


news = StateGraph(State).add_node(find_news).add_edge(START, "find_news").compile()
papers = StateGraph(State).add_node(find_papers).add_edge(START, "find_papers").compile()
builder = StateGraph(State)
builder.add_node("news_team", news)
builder.add_node("paper_team", papers)
builder.add_edge(START, "news_team")
builder.add_edge(START, "paper_team")
result = builder.compile().invoke({"topic": "bees"})
print(result)
