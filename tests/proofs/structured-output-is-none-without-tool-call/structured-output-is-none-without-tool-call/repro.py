# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.7.32",
#     "langchain==1.7.0",
#     "langchain-anthropic==1.9.1",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
from typing import Literal

from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel
from stand_ins.openai_api import completion
from stand_ins.server import serve


class Route(BaseModel):
    """The desk that takes the question."""

    desk: Literal["billing", "shipping"]


replies = [
    completion({"model": "gpt-4o"}, "Shipping should take this one."),
    completion({"model": "gpt-4o"}, call=("Route", {"desk": "shipping"})),
]
model = ChatOpenAI(model="glm-4-plus", base_url=serve(lambda request: replies.pop(0)), api_key="local")
router = model.with_structured_output(Route, method="function_calling")


def triage(state: MessagesState):
    route = router.invoke(state["messages"])
    return {"messages": [AIMessage(f"Passing you to {route.desk}.")]}


graph = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage").compile()
print(graph.invoke({"messages": [("user", "Where is my parcel?")]})["messages"][-1].content)
