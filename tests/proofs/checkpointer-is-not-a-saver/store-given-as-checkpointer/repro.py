# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==0.3.69",
#   "langgraph==0.4.10",
#   "langgraph-checkpoint==2.1.2",
# ]
# [tool.uv]
# exclude-newer = "2025-10-15T00:00:00Z"
# ///
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

memory = InMemoryStore()


def chat(state: MessagesState):
    return {"messages": [AIMessage("Noted.")]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(checkpointer=memory)
print(
    graph.invoke({"messages": ["I am vegan"]}, {"configurable": {"thread_id": "1"}})["messages"][-1].content
)
