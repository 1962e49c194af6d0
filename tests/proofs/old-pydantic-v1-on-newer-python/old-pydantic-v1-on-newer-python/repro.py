# /// script
# requires-python = "==3.13.*"
# dependencies = [
#     "langchain-core==0.2.5",
#     "langgraph==0.0.66",
#     "langsmith==0.1.77",
#     "httpx==0.27.2",
#     "pydantic==1.10.15",
# ]
#
# [tool.uv]
# exclude-newer = "2024-11-15T00:00:00Z"
# ///
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, MessagesState, StateGraph


def echo(state: MessagesState):
    return {"messages": [("ai", state["messages"][-1].content)]}


builder = StateGraph(MessagesState)
builder.add_node("echo", echo)
builder.set_entry_point("echo")
builder.add_edge("echo", END)
graph = builder.compile(checkpointer=MemorySaver())
result = graph.invoke({"messages": [("user", "Hi")]}, {"configurable": {"thread_id": "1"}})
print(result["messages"][-1].content)
