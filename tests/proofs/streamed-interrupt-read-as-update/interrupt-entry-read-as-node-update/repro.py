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
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


def draft(state: MessagesState):
    return {"messages": [AIMessage("I can refund order 118.")]}


def review(state: MessagesState):
    return {"messages": [AIMessage(f"Decision: {interrupt('Approve the refund?')}")]}


builder = StateGraph(MessagesState).add_sequence([draft, review]).add_edge(START, "draft")
graph = builder.compile(checkpointer=InMemorySaver())

for event in graph.stream({"messages": ["Refund please"]}, {"configurable": {"thread_id": "1"}}):
    for node, value in event.items():
        print(node, value["messages"][-1].content)
