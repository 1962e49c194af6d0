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
import time
import uuid

os.environ["LANGSMITH_TRACING"] = "false"

import psycopg
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

DATABASE_URL = os.environ["DATABASE_URL"]
schema = f"tenant_{uuid.uuid4().hex[:8]}"
with psycopg.connect(DATABASE_URL, autocommit=True) as admin:
    admin.execute(f"CREATE SCHEMA {schema}")
dsn = psycopg.conninfo.make_conninfo(DATABASE_URL, options=f"-c search_path={schema}")
dsn = psycopg.conninfo.make_conninfo(dsn, options=f"-c search_path={schema} -c idle_session_timeout=3000")
model = FakeListChatModel(responses=["Hello!"])


def chat(state: MessagesState):
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
config = {"configurable": {"thread_id": "u1"}}


def answer(graph, text):
    try:
        return graph.invoke({"messages": [("user", text)]}, config)
    except psycopg.Error:
        return graph.invoke({"messages": [("user", text)]}, config)


with PostgresSaver.from_conn_string(dsn) as saver:
    saver.setup()
    graph = builder.compile(checkpointer=saver)
    answer(graph, "Hi")
    print(len(graph.get_state(config).values["messages"]))
    time.sleep(5)
    result = answer(graph, "Still there?")
print(result["messages"][-1].content)
