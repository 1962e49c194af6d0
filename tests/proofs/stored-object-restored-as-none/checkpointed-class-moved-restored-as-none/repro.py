# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "aiosqlite==0.22.0",
#     "langchain==1.2.0",
#     "langchain-core==1.2.4",
#     "langgraph==1.0.5",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-checkpoint-sqlite==3.0.1",
#     "langgraph-prebuilt==1.0.5",
# ]
# [tool.uv]
# exclude-newer = "2025-12-20T00:00:00Z"
# ///
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

WEB = """
import sys
from dataclasses import dataclass
from typing import TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

@dataclass
class RefundRequest:
    order: str
    amount: int

class State(TypedDict):
    refund: RefundRequest

with SqliteSaver.from_conn_string(sys.argv[1]) as saver:
    builder = StateGraph(State).add_node("approve", lambda state: interrupt("Pay?")).add_edge(START, "approve")
    builder.compile(checkpointer=saver).invoke({"refund": RefundRequest("A17", 40)}, {"configurable": {"thread_id": "r-1"}})
"""


@dataclass
class Refund:
    order: str
    amount: int


class State(TypedDict):
    refund: Refund
    receipt: str


def approve(state: State):
    interrupt("Pay?")


def pay(state: State):
    return {"receipt": f"Paid {state['refund'].amount} for {state['refund'].order}"}


with tempfile.TemporaryDirectory() as folder:
    database = str(Path(folder, "threads.db"))
    subprocess.run([sys.executable, "-c", WEB, database], check=True)
    with SqliteSaver.from_conn_string(database) as saver:
        graph = (
            StateGraph(State)
            .add_sequence([approve, pay])
            .add_edge(START, "approve")
            .compile(checkpointer=saver)
        )
        print(graph.invoke(Command(resume="yes"), {"configurable": {"thread_id": "r-1"}})["receipt"])
