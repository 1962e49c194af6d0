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
from psycopg.conninfo import make_conninfo
from psycopg_pool import ConnectionPool

schema = f"chat_{uuid.uuid4().hex[:8]}"


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState)
builder.add_node(chat)
builder.add_edge(START, "chat")

with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as admin:
    admin.execute(f"CREATE SCHEMA {schema}")

conninfo = make_conninfo(
    os.environ["DATABASE_URL"], dbname="agent_memory", options=f"-c search_path={schema}"
)
with ConnectionPool(conninfo, min_size=1, max_size=20, timeout=2, kwargs={"autocommit": True}) as pool:
    saver = PostgresSaver(pool)
    saver.setup()
    graph = builder.compile(checkpointer=saver)
    print(graph.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": "1"}})["messages"][-1].content)
