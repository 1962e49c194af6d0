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
import uuid
from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedStore, ToolNode
from langgraph.store.base import BaseStore


def call(name, **args):
    return {"name": name, "args": args, "id": uuid.uuid4().hex}


@tool
def remember(fact: str, store: Annotated[BaseStore, InjectedStore()]) -> str:
    """Save a fact."""
    store.put(("memories",), "fact", {"text": fact})
    return "Saved"


builder = StateGraph(MessagesState).add_node(ToolNode([remember])).add_edge(START, "tools")
graph = builder.compile()
print(graph.invoke({"messages": [AIMessage("", tool_calls=[call("remember", fact="Likes tea")])]}))
