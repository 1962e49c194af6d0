# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from stand_ins.openai_api import serve_model

BASE_URL = serve_model(lambda request: "Noted.", window=8192)
model = ChatOpenAI(model="gpt-4", base_url=BASE_URL, api_key="test")


def prune(state: MessagesState):
    return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-3]]}


def assistant(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


housekeeping = StateGraph(MessagesState).add_node(prune).add_edge(START, "prune").compile()
builder = StateGraph(MessagesState).add_node("housekeeping", housekeeping).add_node(assistant)
builder.add_edge(START, "housekeeping").add_edge("housekeeping", "assistant")
graph = builder.compile(checkpointer=InMemorySaver())

for day in range(1, 8):
    minutes = f"Minutes of day {day}: " + "the committee discussed the budget. " * 200
    result = graph.invoke({"messages": [("user", minutes)]}, {"configurable": {"thread_id": "minutes"}})
print(result["messages"][-1].content)
