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
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from pydantic import BaseModel, Field
from stand_ins.chat_models import LocalModel


def ask(name, *arguments):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for args in arguments]
    )


def respond(messages):
    return ask("Review", {"product": "kettle", "stars": 9})


class Review(BaseModel):
    """One customer review."""

    product: str
    stars: int = Field(ge=1, le=5)


agent = create_agent(LocalModel(respond=respond), [], response_format=ToolStrategy(Review))
question = {"messages": [("user", "Copy the score exactly: 'Great kettle, 9 out of 10.'")]}
config = {"recursion_limit": 25}
result = agent.invoke(question, config)
print(result["structured_response"])
