# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-checkpoint-postgres==3.2.0",
#     "psycopg==3.3.10",
#     "psycopg-binary==3.3.10",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

DATABASE_URL = os.environ["DATABASE_URL"]
WORKERS = 4
schema = f"app_{uuid.uuid4().hex[:8]}"
ready = threading.Barrier(WORKERS)


def connect():
    return psycopg.connect(DATABASE_URL, autocommit=True, options=f"-c search_path={schema}")


def greet(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(greet).add_edge(START, "greet")


def worker(number):
    with connect() as connection:
        saver = PostgresSaver(connection)
        ready.wait()
        saver.setup()
        graph = builder.compile(checkpointer=saver)
        return graph.invoke({"messages": [("user", "Hi")]}, {"configurable": {"thread_id": f"u{number}"}})


with connect() as connection:
    connection.execute(f"CREATE SCHEMA {schema}")

with ThreadPoolExecutor(WORKERS) as pool:
    print(len(list(pool.map(worker, range(WORKERS)))))
