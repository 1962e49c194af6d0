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
import json

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI


def provider(request):
    body = json.loads(request.content)
    if body.get("tools") and body.get("response_format"):
        message = "Function calling with a response mime type: 'application/json' is unsupported"
        error = {"message": message, "status": "INVALID_ARGUMENT"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


@function_tool
def order_status(number: int) -> str:
    return "shipped"


set_tracing_disabled(True)
client = AsyncOpenAI(
    api_key="local", max_retries=0, http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider))
)
model = OpenAIChatCompletionsModel("gemini-2.5-flash", client)
agent = Agent(name="Support", model=model, tools=[order_status], output_type=list[str])
print(Runner.run_sync(agent, "Hi").final_output)
