# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio

from langgraph.graph import START, MessagesState, StateGraph


async def look_up():
    return "in stock"


async def answer(state):
    return {"messages": [("ai", asyncio.run(look_up()))]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
result = asyncio.run(graph.ainvoke({"messages": []}))
assert result["messages"][-1].content == "in stock"
