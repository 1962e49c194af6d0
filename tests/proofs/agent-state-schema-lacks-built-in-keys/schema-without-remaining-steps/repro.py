# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "langchain-anthropic==0.3.22",
#     "langchain-core==0.3.79",
#     "langgraph==0.6.11",
#     "langgraph-prebuilt==0.6.5",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import create_react_agent
from stand_ins.chat_models import ScriptedModel


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


class State(MessagesState):
    customer: str


agent = create_react_agent(ScriptedModel(responses=[AIMessage("Hello!")]), [find_order], state_schema=State)
print(agent.invoke({"messages": ["Hi"], "customer": "c1"}))
