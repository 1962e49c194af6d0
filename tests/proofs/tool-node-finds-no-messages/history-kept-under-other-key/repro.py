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
import uuid
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages
from langgraph.prebuilt import ToolNode


def call(name, **args):
    return {"name": name, "args": args, "id": uuid.uuid4().hex}


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


class State(TypedDict):
    history: Annotated[list, add_messages]


tools = ToolNode([find_order])
graph = StateGraph(State).add_node(tools).add_edge(START, "tools").compile()
print(graph.invoke({"history": [AIMessage("", tool_calls=[call("find_order", number=7)])]}))
