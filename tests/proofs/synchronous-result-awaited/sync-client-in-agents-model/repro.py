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
import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import OpenAI


def provider(request):
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


set_tracing_disabled(True)
client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
model = OpenAIChatCompletionsModel("gpt-4o", client)
print(Runner.run_sync(Agent(name="Support", model=model), "Hi").final_output)
