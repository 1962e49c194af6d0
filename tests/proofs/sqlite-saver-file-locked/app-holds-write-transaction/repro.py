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
import sqlite3

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph


def chat(state: MessagesState):
    return {"messages": [AIMessage("Hello!")]}


builder = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat")
config = {"configurable": {"thread_id": "1"}}
saver = SqliteSaver(sqlite3.connect("app.db", check_same_thread=False, timeout=0.2))
saver.setup()
audit = sqlite3.connect("app.db")
audit.execute("CREATE TABLE requests (text)")
audit.execute("INSERT INTO requests VALUES ('Hi')")
print(builder.compile(checkpointer=saver).invoke({"messages": ["Hi"]}, config))
