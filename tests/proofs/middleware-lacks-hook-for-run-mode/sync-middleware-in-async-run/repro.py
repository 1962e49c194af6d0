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
import asyncio
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


@wrap_tool_call
def audit(request, handler):
    print("calling", request.tool_call["name"])
    return handler(request)


def weather(city: str) -> str:
    """Get the weather in a city."""
    return "sunny"


call = {"name": "weather", "args": {"city": "Oslo"}, "id": "call_1"}
model = ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Sunny.")]))
agent = create_agent(model, [weather], middleware=[audit])
result = asyncio.run(agent.ainvoke({"messages": [("user", "Weather in Oslo?")]}))
print(result["messages"][-1].content)
