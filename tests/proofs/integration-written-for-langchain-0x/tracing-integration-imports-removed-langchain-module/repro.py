# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langfuse==3.6.2",
#     "langgraph==1.0.3",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os

os.environ["LANGFUSE_TRACING_ENABLED"] = "false"
os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langfuse.langchain import CallbackHandler
from langgraph.graph import START, MessagesState, StateGraph

model = FakeListChatModel(responses=["Hello!"])


def chat(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
config = {"configurable": {"thread_id": "u1"}}
graph = builder.compile()
result = graph.invoke({"messages": [("user", "Hi")]}, {**config, "callbacks": [CallbackHandler()]})
print(result["messages"][-1].content)
