# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import operator
from typing import Annotated

from langgraph.graph import START, StateGraph
from pydantic import BaseModel, Field


class Research(BaseModel):
    question: str
    findings: Annotated[list[str], operator.add, Field(description="What each source said")] = []


def search_web(state: Research):
    return {"findings": [f"web: {state.question}"]}


def search_wiki(state: Research):
    return {"findings": [f"wiki: {state.question}"]}


builder = StateGraph(Research).add_node(search_web).add_node(search_wiki)
builder.add_edge(START, "search_web").add_edge(START, "search_wiki")
print(builder.compile().invoke({"question": "heat pumps"})["findings"])
