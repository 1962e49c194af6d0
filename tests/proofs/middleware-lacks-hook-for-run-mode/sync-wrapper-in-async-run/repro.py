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

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage
from stand_ins.chat_models import ScriptedModel


class Audit(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(request)


agent = create_agent(ScriptedModel(responses=[AIMessage("Hello!")]), middleware=[Audit()])
print(asyncio.run(agent.ainvoke({"messages": ["Hi"]})))
