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
from langchain_core.messages import RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph


def summarise(state: MessagesState):
    return {"messages": [RemoveMessage(id=state["messages"][0].id)]}


def redact(state: MessagesState):
    return {"messages": [RemoveMessage(id=state["messages"][0].id)]}


builder = StateGraph(MessagesState).add_node(summarise).add_node(redact)
builder.add_edge(START, "summarise").add_edge(START, "redact")
print(builder.compile().invoke({"messages": ["Hi", "Anyone there?"]}))
