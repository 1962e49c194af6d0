# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio
import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    quotes: Annotated[list[int], operator.add]


async def poll(state: State):
    time.sleep(1)
    return {"quotes": [1]}


builder = StateGraph(State)
for supplier in ("north", "east", "south", "west"):
    builder.add_node(supplier, poll).add_edge(START, supplier)
graph = builder.compile()


async def main():
    async with asyncio.timeout(3.5):
        assert len((await graph.ainvoke({"quotes": []}))["quotes"]) == 4


asyncio.run(main())
