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
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.prebuilt import create_react_agent
from stand_ins.chat_models import ScriptedModel


@tool
def stock_level(item: str) -> int:
    """Return the number of units in stock."""
    return 4


model = ScriptedModel(responses=[AIMessage("Hello!")])
agent = create_react_agent(model, [stock_level], state_modifier="You are a shop assistant.")
result = agent.invoke({"messages": [("user", "Hi")]})
print(result["messages"][-1].content)
