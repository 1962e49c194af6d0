# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.45.0",
#     "openai-agents==0.18.0",
# ]
#
# [tool.uv]
# exclude-newer = "2026-07-12T00:00:00Z"
# ///
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    return reply("Hello!")


client = AsyncOpenAI(
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
)
agent = Agent(name="Helper", instructions="Be brief.", model=OpenAIChatCompletionsModel("gpt-4o", client))
result = Runner.run_sync(agent, "Hi")
print(result.final_output)
