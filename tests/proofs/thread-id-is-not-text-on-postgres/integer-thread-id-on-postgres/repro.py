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
import os
import uuid

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row

schema = f"chat_{uuid.uuid4().hex[:8]}"


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState)
builder.add_node(chat)
builder.add_edge(START, "chat")

with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, row_factory=dict_row) as connection:
    connection.execute(f"CREATE SCHEMA {schema}")
    connection.execute(f"SET search_path TO {schema}")
    saver = PostgresSaver(connection)
    saver.setup()
    graph = builder.compile(checkpointer=saver)
    conversation = {"id": 42, "title": "Billing"}
    config = {"configurable": {"thread_id": conversation["id"]}}
    graph.invoke({"messages": ["Hi"]}, config)
    print(saver.get_tuple(config).checkpoint["channel_values"]["messages"][-1].content)
