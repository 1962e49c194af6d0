# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==1.1.7",
#   "opentelemetry-instrumentation-langchain==0.59.0",
#   "langchain-core==1.3.0",
#   "wrapt==1.17.3",
# ]
# [tool.uv]
# exclude-newer = "2026-04-19T00:00:00Z"
# ///
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.instrumentation.langchain import LangchainInstrumentor

LangchainInstrumentor().instrument()


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()
print(graph.invoke({"messages": ["Hi"]})["messages"][-1].content)
