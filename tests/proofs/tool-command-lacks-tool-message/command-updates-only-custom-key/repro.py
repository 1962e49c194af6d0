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
from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command


def call(name, **args):
    return {"name": name, "args": args, "id": uuid.uuid4().hex}


class State(MessagesState):
    language: str


@tool
def set_language(language: str, tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Switch the language."""
    return Command(update={"language": language})


graph = StateGraph(State).add_node(ToolNode([set_language])).add_edge(START, "tools").compile()
print(graph.invoke({"messages": [AIMessage("", tool_calls=[call("set_language", language="de")])]}))
