# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from stand_ins.chat_models import ScriptedModel


def call(name, **args):
    return {"name": name, "args": args, "id": uuid.uuid4().hex}


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


config = {"configurable": {"thread_id": "1"}}
model = ScriptedModel(
    responses=[AIMessage("", tool_calls=[call("find_order", number=7)]), AIMessage("Shipped")]
)
agent = create_agent(
    model,
    [find_order],
    middleware=[HumanInTheLoopMiddleware({"find_order": True})],
    checkpointer=InMemorySaver(),
)
agent.invoke({"messages": ["Order 7?"]}, config)
print(agent.invoke(Command(resume=[{"type": "accept"}]), config))
