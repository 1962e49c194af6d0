# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "aiosqlite==0.21.0",
#     "langchain-core==1.0.4",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-checkpoint-postgres==3.0.1",
#     "langgraph-checkpoint-sqlite==3.0.0",
#     "psycopg[binary]==3.2.12",
#     "psycopg-pool==3.2.7",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio
import os

os.environ["LANGSMITH_TRACING"] = "false"

import aiosqlite
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


async def echo(state: MessagesState):
    return {"messages": [("ai", state["messages"][-1].content)]}


builder = StateGraph(MessagesState).add_node(echo).add_edge(START, "echo")
connection = aiosqlite.connect("chat.db")
graph = builder.compile(checkpointer=AsyncSqliteSaver(connection))


async def main():
    async with connection:
        return await graph.ainvoke({"messages": [("user", "Hi")]}, {"configurable": {"thread_id": "1"}})


result = asyncio.run(main())
print(result["messages"][-1].content)
