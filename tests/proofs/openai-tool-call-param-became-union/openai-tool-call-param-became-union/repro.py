# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==1.99.6",
#     "openai-agents==0.2.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-08-12T00:00:00Z"
# ///
import json
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    last = json.loads(request.content)["messages"][-1]
    return reply("Sunny.") if last["role"] == "tool" else reply(call=("weather", {"city": "Oslo"}))


@function_tool
def weather(city: str) -> str:
    """Return the weather in a city."""
    return f"Sunny in {city}"


client = AsyncOpenAI(
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
)
agent = Agent(name="Forecaster", tools=[weather], model=OpenAIChatCompletionsModel("gpt-4o", client))
result = Runner.run_sync(agent, "Weather in Oslo?")
print(result.final_output)
