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
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore


def recall(state: MessagesState, *, store: BaseStore):
    memories = store.search(("memories", "u1"))
    return {"messages": [AIMessage(f"I remember {len(memories)} things")]}


builder = StateGraph(MessagesState).add_node(recall).add_edge(START, "recall")
graph = builder.compile()
print(graph.invoke({"messages": ["Hi"]}))
