# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
#     "pydantic-ai-slim[openai]==1.14.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json

import httpx
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_transport import reply


def provider(request):
    if json.loads(request.content).get("response_format"):
        return reply('{"name": "London", "country": "UK"}')
    return reply("The 2012 Olympics were held in London.")


class City(BaseModel):
    name: str
    country: str


model = OpenAIChatModel(
    "llama3.2",
    provider=OpenAIProvider(
        base_url="http://127.0.0.1/v1",
        api_key="local",
        http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
    ),
)
agent = Agent(model, output_type=City)
result = agent.run_sync("Where were the 2012 Olympics?")
print(result.output)
