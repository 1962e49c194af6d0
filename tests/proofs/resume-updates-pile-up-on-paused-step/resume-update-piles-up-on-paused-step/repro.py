# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class State(TypedDict, total=False):
    last_reply: str
    booking: dict


def collect(state: State):
    city = interrupt("Which city?")
    day = interrupt("Which day?")
    return {"booking": {"city": city, "day": day}}


graph = StateGraph(State).add_node(collect).add_edge(START, "collect").compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "trip-1"}}
result = graph.invoke({"last_reply": "I need a hotel"}, config)
for reply in ["Oslo", "Friday"]:
    result = graph.invoke(Command(resume=reply, update={"last_reply": reply}), config)
print(result["booking"])
