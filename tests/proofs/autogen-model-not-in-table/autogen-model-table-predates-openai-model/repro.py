# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "autogen-agentchat==0.7.1",
#     "autogen-core==0.7.1",
#     "autogen-ext[openai]==0.7.1",
#     "httpx==0.28.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import asyncio

import httpx
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_ins.openai_transport import reply


def provider(request):
    return reply("A plan.")


def build_planner():
    client = OpenAIChatCompletionClient(
        model="gpt-5",
        base_url="http://127.0.0.1/v1",
        api_key="local",
        http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
    )
    return AssistantAgent("planner", client, system_message="Plan the work.")


result = asyncio.run(build_planner().run(task="Launch a shop"))
print(result.messages[-1].content)
