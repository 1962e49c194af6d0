"""The chat of service.py, with each usual way to keep its threads and notes in PostgreSQL."""

import asyncio
import logging
import os

import psycopg
import service
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from psycopg_pool import AsyncConnectionPool, ConnectionPool

URL, OPTIONS = os.environ["DATABASE"], {"autocommit": True}


def build():
    saver = PostgresSaver(psycopg.connect(URL, **OPTIONS))
    pool = ConnectionPool(URL, kwargs=OPTIONS, min_size=1, open=True)
    pool.wait()
    store = PostgresStore(pool)
    saver.setup()
    store.setup()
    asyncio.run(open_the_other_ways())
    return service.builder.compile(checkpointer=saver, store=store)


async def open_the_other_ways():
    with PostgresSaver.from_conn_string(URL) as saver, PostgresStore.from_conn_string(URL) as store:
        saver.setup()
        store.setup()
    async with AsyncPostgresStore.from_conn_string(URL) as store:
        await store.setup()
    async with await psycopg.AsyncConnection.connect(URL, **OPTIONS) as connection:
        await AsyncPostgresSaver(connection).setup()
    async with AsyncConnectionPool(URL, kwargs=OPTIONS, min_size=1) as pool, pool.connection() as connection:
        await AsyncPostgresSaver(connection).setup()


if __name__ == "__main__":
    graph = build()
    service.chat(graph, "ann", "from ann")
    try:
        service.chat(graph, "ann", "boom")
    except LookupError:
        logging.exception("a job failed")
