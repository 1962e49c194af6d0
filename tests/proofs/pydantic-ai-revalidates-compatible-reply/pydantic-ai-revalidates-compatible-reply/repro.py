# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.68.0", "openai==2.30.0"]
#
# [tool.uv]
# exclude-newer = "2026-04-10T00:00:00Z"
# ///

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import completion
from stand_ins.server import serve


def gateway(req):
    return completion(req, "Your parcel arrives on Tuesday.", service_tier="standard")


provider = OpenAIProvider(base_url=serve(gateway) + "/v1", api_key="sk-local")
agent = Agent(
    OpenAIChatModel("anthropic/claude-sonnet-4.5", provider=provider), instructions="Answer briefly."
)
print(agent.run_sync("When does my parcel arrive?").output)
