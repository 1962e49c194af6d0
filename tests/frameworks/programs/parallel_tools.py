from typing import Annotated

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command


class State(MessagesState):
    city: str


@tool
def visit(city: str, call_id: Annotated[str, InjectedToolCallId]):
    """Go to a city."""
    return Command(update={"city": city, "messages": [ToolMessage("ok", tool_call_id=call_id)]})


calls = [{"name": "visit", "args": {"city": city}, "id": city} for city in ("Oslo", "Lima")]
graph = StateGraph(State).add_node("tools", ToolNode([visit])).add_edge(START, "tools").compile()
graph.invoke({"messages": [AIMessage("", tool_calls=calls)]})
