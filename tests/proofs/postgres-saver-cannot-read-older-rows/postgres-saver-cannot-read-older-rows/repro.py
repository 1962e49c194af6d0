# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==0.5.4",
#   "langgraph-checkpoint==2.1.2",
#   "psycopg[binary]==3.2.9",
#   "langgraph-checkpoint-postgres==2.0.23",
# ]
# [tool.uv]
# exclude-newer = "2025-10-15T00:00:00Z"
# ///
import os
import uuid

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

schema = f"chat_{uuid.uuid4().hex[:8]}"


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState)
builder.add_node(chat)
builder.add_edge(START, "chat")

BACKUP = {
    "v": 3,
    "id": "1f01a2b3-0000-6000-8000-000000000001",
    "ts": "2025-04-14T09:30:00+00:00",
    "pending_sends": [],
    "versions_seen": {},
    "channel_versions": {},
}

with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, row_factory=dict_row) as connection:
    connection.execute(f"CREATE SCHEMA {schema}")
    connection.execute(f"SET search_path TO {schema}")
    saver = PostgresSaver(connection)
    saver.setup()
    connection.execute(
        "INSERT INTO checkpoints (thread_id, checkpoint_id, checkpoint, metadata) VALUES ('u1', %s, %s, %s)",
        [BACKUP["id"], Jsonb(BACKUP), Jsonb({"source": "loop", "step": 0, "parents": {}})],
    )
    graph = builder.compile(checkpointer=saver)
    for user in ["u2", "u1"]:
        print(
            graph.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": user}})["messages"][-1].content
        )
