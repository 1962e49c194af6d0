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

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore


def call(name, **args):
    return {"name": name, "args": args, "id": uuid.uuid4().hex}


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


class AuditedTools(ToolNode):
    def _func(self, input, config: RunnableConfig, *, store: BaseStore):
        print("Running tools")
        return super()._func(input, config, store=store)


tools = AuditedTools([find_order])
graph = StateGraph(MessagesState).add_node(tools).add_edge(START, "tools").compile(store=InMemoryStore())
print(graph.invoke({"messages": [AIMessage("", tool_calls=[call("find_order", number=7)])]}))
