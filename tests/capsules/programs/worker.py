import logging
import sqlite3

import service
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore


def build():
    saver = SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    return service.builder.compile(checkpointer=saver, store=InMemoryStore())


def work(graph):
    for job in [("ann", "from ann"), ("bob", "from bob"), ("ann", "boom"), ("bob", "more from bob")]:
        try:
            service.chat(graph, *job)
        except Exception:
            logging.exception("a job failed")


if __name__ == "__main__":
    work(build())
