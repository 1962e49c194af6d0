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
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    sql: str
    errors: Annotated[list[str], operator.add]


def write_query(state: State):
    return {"sql": "SELECT name FROM users" if state["errors"] else "SELECT name users"}


def validate(state: State):
    if " FROM " not in state["sql"]:
        return {"errors": ["the query has no FROM clause"]}
    return {"errors": []}


def route(state: State):
    return "write_query" if state["errors"] else END


builder = StateGraph(State).add_sequence([write_query, validate])
builder.add_edge(START, "write_query").add_conditional_edges("validate", route)
print(builder.compile().invoke({"errors": []}, {"recursion_limit": 25})["sql"])
