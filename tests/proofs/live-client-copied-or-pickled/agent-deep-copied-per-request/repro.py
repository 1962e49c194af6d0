# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "mcp==1.21.0",
#     "openai==2.7.2",
#     "openai-agents==0.5.0",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import copy

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI


def provider(request):
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


set_tracing_disabled(True)
client = AsyncOpenAI(
    api_key="local", max_retries=0, http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider))
)
model = OpenAIChatCompletionsModel("gpt-4o", client)
template = Agent(name="Support", model=model)
agent = copy.deepcopy(template)
print(Runner.run_sync(agent, "Hi").final_output)
