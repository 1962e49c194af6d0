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
from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition


class ShopState(MessagesState):
    cart: list[str]
    coupon: str | None


@tool
def show_cart(state: Annotated[ShopState, InjectedState]) -> str:
    """List what is in the cart."""
    return ", ".join(state["cart"])


def assistant(state: ShopState):
    last = state["messages"][-1]
    if last.type == "tool" and last.status == "success":
        return {"messages": [AIMessage(f"You have: {last.content}")]}
    call = {"name": "show_cart", "args": {}, "id": f"call_{len(state['messages'])}"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


builder = StateGraph(ShopState).add_node(assistant).add_node("tools", ToolNode([show_cart]))
builder.add_edge(START, "assistant").add_edge("tools", "assistant")
builder.add_conditional_edges("assistant", tools_condition)
result = builder.compile().invoke(
    {"messages": ["What is in my cart?"], "cart": ["tea"]}, {"recursion_limit": 25}
)
print(result["messages"][-1].content)
