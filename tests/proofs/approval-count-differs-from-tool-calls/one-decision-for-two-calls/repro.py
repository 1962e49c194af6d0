# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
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
calls = [call("find_order", number=7), call("find_order", number=8)]
model = ScriptedModel(responses=[AIMessage("", tool_calls=calls), AIMessage("Shipped")])
agent = create_agent(
    model,
    [find_order],
    middleware=[HumanInTheLoopMiddleware({"find_order": True})],
    checkpointer=InMemorySaver(),
)
paused = agent.invoke({"messages": ["Orders 7 and 8?"]}, config)
decisions = [{"type": "approve"}]
print(agent.invoke(Command(resume={"decisions": decisions}), config))
