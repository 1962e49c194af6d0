# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "langchain-anthropic==0.3.22",
#     "langchain-core==0.3.79",
#     "langgraph==0.6.11",
#     "langgraph-prebuilt==0.6.5",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

config = {"configurable": {"thread_id": "1"}}


def approve(state: MessagesState):
    return {"messages": [interrupt("Go ahead?")]}


graph = (
    StateGraph(MessagesState)
    .add_node(approve)
    .add_edge(START, "approve")
    .compile(checkpointer=InMemorySaver())
)
[pause] = graph.invoke({"messages": ["Hi"]}, config)["__interrupt__"]
print(pause.ns[0], pause.value)
