# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==1.2.0",
#   "langgraph-checkpoint==4.1.0",
# ]
# [tool.uv]
# exclude-newer = "2026-06-09T00:00:00Z"
# ///
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph


def triage(state: MessagesState):
    return {"messages": [AIMessage("priority: low")]}


def run(graph, text, ticket):
    return graph.invoke({"messages": [text]}, {"configurable": {"thread_id": ticket}}, durability="sync")


graph = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage").compile()
print(run(graph, "The logo is blurry", "t-41")["messages"][-1].content)
