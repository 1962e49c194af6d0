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
import os
import uuid
from pathlib import Path
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph

DATABASE_URL = os.environ["DATABASE_URL"]
schema = f"tenant_{uuid.uuid4().hex[:8]}"
with psycopg.connect(DATABASE_URL, autocommit=True) as admin:
    admin.execute(f"CREATE SCHEMA {schema}")
dsn = psycopg.conninfo.make_conninfo(DATABASE_URL, options=f"-c search_path={schema}")


class State(TypedDict):
    path: str
    text: str


def extract(state: State):
    return {"text": Path(state["path"]).read_text()}


Path("upload.txt").write_bytes(b"Invoice 42".ljust(16, bytes(1)))
builder = StateGraph(State).add_node(extract).add_edge(START, "extract")
with PostgresSaver.from_conn_string(dsn) as saver:
    saver.setup()
    result = builder.compile(checkpointer=saver).invoke(
        {"path": "upload.txt"}, {"configurable": {"thread_id": "1"}}
    )
print(result)
