# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from stand_ins.openai_api import completion, tool_call, validate
from stand_ins.server import serve


def answer(request):
    if refused := validate(request["messages"]):
        return refused
    if not request.get("tools"):
        return completion(request, "Your refund is on its way.")
    done = sum(m["role"] == "tool" for m in request["messages"])
    first, *others = [("order_status", {"order": "A17"}), ("transfer_to_refunds", {})][done:]
    reply = completion(request, call=first)
    if request.get("parallel_tool_calls", True):
        reply["choices"][0]["message"]["tool_calls"] += map(tool_call, others)
    return reply


BASE_URL = serve(answer) + "/v1"


@tool
def order_status(order: str) -> str:
    """Look up an order."""
    return f"{order} was lost in transit"


@tool
def transfer_to_refunds(runtime: ToolRuntime) -> Command:
    """Pass the customer to the refunds desk."""
    note = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    return Command(
        goto="refunds", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], note]}
    )


front_model = ChatOpenAI(model="gpt-4o", base_url=BASE_URL, api_key="test")
refunds_model = ChatOpenAI(model="gpt-4o", base_url=BASE_URL, api_key="test")
builder = StateGraph(MessagesState)
builder.add_node("front_desk", create_agent(front_model, [order_status, transfer_to_refunds]))
builder.add_node("refunds", create_agent(refunds_model, []))
builder.add_edge(START, "front_desk")
result = builder.compile().invoke({"messages": [("user", "Where is A17? I want my money back.")]})
print(result["messages"][-1].content)
