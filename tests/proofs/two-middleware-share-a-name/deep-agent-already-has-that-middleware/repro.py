# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///
import uuid

from deepagents import create_deep_agent
from langchain.agents.middleware import TodoListMiddleware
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
    model=LocalModel(respond=respond),
    tools=[order_status],
    middleware=[TodoListMiddleware(system_prompt="Plan in at most three steps.")],
)
print(agent.invoke({"messages": [("user", "Where is order 7?")]})["messages"][-1].content)
