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
from langgraph.graph import START, StateGraph


class State(TypedDict):
    topic: str
    sources: str


model = FakeListChatModel(responses=["Three articles."])


async def search_web(state: State):
    return {"sources": (await model.ainvoke(state["topic"])).content}


research = StateGraph(State).add_node(search_web).add_edge(START, "search_web").compile()
graph = StateGraph(State).add_node("research", research).add_edge(START, "research").compile()
result = graph.invoke({"topic": "bees"})
print(result)
