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
import httpx
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_transport import reply

responses = iter(
    [httpx.Response(200, json={"error": {"message": "Provider returned error", "code": 502}}), reply("Oslo.")]
)


def provider(request):
    return next(responses)


http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
model = OpenAIChatModel(
    "google/gemini-2.5-flash",
    provider=OpenAIProvider(base_url="http://127.0.0.1/v1", api_key="local", http_client=http),
)
result = Agent(model).run_sync("What is the capital of Norway?")
print(result.output)
