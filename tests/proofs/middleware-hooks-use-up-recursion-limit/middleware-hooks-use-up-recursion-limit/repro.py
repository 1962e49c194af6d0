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

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, PIIMiddleware, ToolCallLimitMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from stand_ins.chat_models import LocalModel


def ask(name, *arguments):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for args in arguments]
    )


def respond(messages):
    done = sum(message.type == "tool" for message in messages)
    return ask("order_status", {"number": done + 1}) if done < 3 else AIMessage("All three have shipped.")


@tool
def order_status(number: int) -> str:
    """Look up one order."""
    return f"Order {number} has shipped."


MAX_TURNS = 10
middleware = [
    PIIMiddleware("email"),
    PIIMiddleware("credit_card"),
    ModelCallLimitMiddleware(run_limit=MAX_TURNS),
    ToolCallLimitMiddleware(run_limit=20),
]
agent = create_agent(LocalModel(respond=respond), [order_status], middleware=middleware)
question = {"messages": [("user", "Where are orders 1 to 3?")]}
config = {"recursion_limit": 2 * MAX_TURNS + 1}
result = agent.invoke(question, config)
print(result["messages"][-1].content)
