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

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.sqlite.aio import AsyncSqliteStore


async def recall(state: MessagesState, *, store: BaseStore):
    item = store.get(("memories",), "drink")
    return {"messages": [AIMessage(str(item))]}


builder = StateGraph(MessagesState).add_node(recall).add_edge(START, "recall")


async def main():
    async with AsyncSqliteStore.from_conn_string(":memory:") as store:
        await store.setup()
        print(await builder.compile(store=store).ainvoke({"messages": ["Hi"]}))


asyncio.run(main())
