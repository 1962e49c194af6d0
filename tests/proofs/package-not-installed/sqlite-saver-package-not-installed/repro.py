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
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


def echo(state: MessagesState):
    return {"messages": [("ai", state["messages"][-1].content)]}


builder = StateGraph(MessagesState).add_node(echo).add_edge(START, "echo")
with SqliteSaver.from_conn_string("chat.db") as saver:
    graph = builder.compile(checkpointer=saver)
    result = graph.invoke({"messages": [("user", "Hi")]}, {"configurable": {"thread_id": "1"}})
print(result["messages"][-1].content)
