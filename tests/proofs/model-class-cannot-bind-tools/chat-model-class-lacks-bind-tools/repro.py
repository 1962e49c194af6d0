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
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class InHouseChat(BaseChatModel):
    @property
    def _llm_type(self):
        return "in-house"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=AIMessage("It is sunny."))])


def weather(city: str) -> str:
    """Get the weather in a city."""
    return "sunny"


agent = create_agent(InHouseChat(), [weather])
result = agent.invoke({"messages": [("user", "Weather in Oslo?")]})
print(result["messages"][-1].content)
