# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-anthropic==1.9.3",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
from dataclasses import dataclass, field
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


@dataclass
class Quote:
    unit_price: int
    quantity: int
    total: int = field(init=False)

    def __post_init__(self):
        self.total = self.unit_price * self.quantity


class Order(TypedDict, total=False):
    quantity: int
    quote: Quote
    approved: bool
    receipt: str


def price(state: Order):
    return {"quote": Quote(unit_price=12, quantity=state["quantity"])}


def approve(state: Order):
    return {"approved": interrupt("Place the order?") == "yes"}


def charge(state: Order):
    return {"receipt": f"charged {state['quote'].total}" if state["approved"] else "cancelled"}


builder = StateGraph(Order).add_sequence([price, approve, charge]).add_edge(START, "price")
graph = builder.compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "order-7"}}
graph.invoke({"quantity": 3}, config)
print(graph.invoke(Command(resume="yes"), config)["receipt"])
