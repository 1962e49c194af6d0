# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==1.0.4",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-checkpoint-sqlite==2.0.10",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

model = FakeListChatModel(responses=["Hello!"])


def chat(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
config = {"configurable": {"thread_id": "u1"}}
with SqliteSaver.from_conn_string("chat.db") as saver:
    graph = builder.compile(checkpointer=saver)
    result = graph.invoke({"messages": [("user", "Hi")]}, config)
print(result["messages"][-1].content)
