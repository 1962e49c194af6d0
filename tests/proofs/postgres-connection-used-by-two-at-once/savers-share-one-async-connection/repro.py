# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
#   "langgraph-checkpoint-postgres==3.2.0",
#   "psycopg[binary]==3.3.11",
#   "psycopg-pool==3.3.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import asyncio
import os
import uuid

from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg import AsyncConnection
from psycopg.rows import dict_row

schema = f"chat_{uuid.uuid4().hex[:8]}"


async def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")


async def handle(app, user):
    graph = builder.compile(checkpointer=AsyncPostgresSaver(app["connection"]))
    for text in ["Hi", "Thanks", "Bye"]:
        await graph.ainvoke({"messages": [text]}, {"configurable": {"thread_id": user}})


async def main():
    url = os.environ["DATABASE_URL"]
    async with await AsyncConnection.connect(
        url, autocommit=True, prepare_threshold=0, row_factory=dict_row
    ) as connection:
        await connection.execute(f"CREATE SCHEMA {schema}")
        await connection.execute(f"SET search_path TO {schema}")
        await AsyncPostgresSaver(connection).setup()
        app = {"connection": connection}
        requests = [handle(app, f"user-{n}") for n in range(10)]
        # Every request ends before the connection is closed, which would add errors of its own.
        for failure in filter(None, await asyncio.gather(*requests, return_exceptions=True)):
            raise failure


asyncio.run(main())
