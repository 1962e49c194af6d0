# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==1.2.4",
#     "langgraph==1.0.10",
#     "langgraph-checkpoint==4.1.0",
#     "langgraph-prebuilt==1.0.8",
# ]
#
# [tool.uv]
# exclude-newer = "2026-06-01T00:00:00Z"
# ///
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph


def echo(state: MessagesState):
    return {"messages": [("ai", state["messages"][-1].content)]}


builder = StateGraph(MessagesState)
builder.add_node("echo", echo)
builder.add_edge(START, "echo")
builder.add_edge("echo", END)
graph = builder.compile(checkpointer=MemorySaver())
result = graph.invoke({"messages": [("user", "Hi")]}, {"configurable": {"thread_id": "1"}})
print(result["messages"][-1].content)
