# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langchain-core==1.9.6",
#     "langgraph-checkpoint-sqlite==3.1.2",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


def greet(state: MessagesState):
    return {"messages": [("ai", "Hello!")]}


builder = StateGraph(MessagesState).add_node(greet).add_edge(START, "greet")
config = {"configurable": {"thread_id": "1"}}
saver = SqliteSaver.from_conn_string(":memory:")
graph = builder.compile(checkpointer=saver)
assert len(graph.invoke({"messages": [("user", "Hi")]}, config)["messages"]) == 2
