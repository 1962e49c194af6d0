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
import uuid

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
graph = builder.compile(checkpointer=InMemorySaver(), interrupt_before=["chat"])


def new_config():
    return {"configurable": {"thread_id": str(uuid.uuid4())}}


config = new_config()
graph.invoke({"messages": ["Hi"]}, config)
print(graph.invoke(None, new_config()))
