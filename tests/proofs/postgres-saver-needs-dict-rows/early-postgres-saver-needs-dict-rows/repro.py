# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langgraph==0.2.4",
#   "langgraph-checkpoint==1.0.3",
#   "langgraph-checkpoint-postgres==1.0.3",
#   "psycopg[binary]==3.2.1",
#   "psycopg-pool==3.2.2",
# ]
# [tool.uv]
# exclude-newer = "2024-08-19T00:00:00Z"
# ///
import os
import uuid

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

schema = f"chat_{uuid.uuid4().hex[:8]}"


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState)
builder.add_node(chat)
builder.add_edge(START, "chat")

for start in range(2):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        connection.execute(f"SET search_path TO {schema}")
        saver = PostgresSaver(connection)
        saver.setup()
        graph = builder.compile(checkpointer=saver)
print("ready")
