# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==0.3.72",
#     "langgraph==0.5.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-01T00:00:00Z"
# ///
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
print(builder.compile().invoke({"messages": ["Hi"]}))
