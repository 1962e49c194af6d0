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
import uuid

from deepagents import create_deep_agent
from deepagents.backends import StateBackend
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from stand_ins.chat_models import LocalModel


def ask(name, *arguments):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for args in arguments]
    )


def respond(messages):
    return AIMessage("It has shipped.") if messages[-1].type == "tool" else ask("order_status", {"number": 7})


@tool
def order_status(number: int) -> str:
    """Look up one order."""
    return f"Order {number} has shipped."


agent = create_deep_agent(
    model=LocalModel(respond=respond), tools=[order_status], backend=lambda runtime: StateBackend(runtime)
)
print(agent.invoke({"messages": [("user", "Where is order 7?")]})["messages"][-1].content)
