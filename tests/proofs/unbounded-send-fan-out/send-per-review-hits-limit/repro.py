# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==1.3.6", "langgraph-checkpoint==4.4.2", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import asyncio
import operator
from typing import Annotated, TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph
from langgraph.types import Send

in_flight = []


class Provider(FakeListChatModel):
    """Stands in for a provider that allows five requests at a time."""

    async def _agenerate(self, messages, **options):
        in_flight.append(messages)
        if len(in_flight) > 5:
            raise RuntimeError("Error code: 429 - Rate limit reached for concurrent requests")
        await asyncio.sleep(0.2)
        in_flight.pop()
        return self._generate(messages)


model = Provider(responses=["positive"])


class State(TypedDict):
    reviews: list[str]
    labels: Annotated[list[str], operator.add]


async def label(task):
    return {"labels": [(await model.ainvoke(task["review"])).content]}


def spread(state: State):
    return [Send("label", {"review": review}) for review in state["reviews"]]


graph = StateGraph(State).add_node(label).add_conditional_edges(START, spread).compile()
result = asyncio.run(graph.ainvoke({"reviews": ["Works well."] * 12}))
assert len(result["labels"]) == 12
