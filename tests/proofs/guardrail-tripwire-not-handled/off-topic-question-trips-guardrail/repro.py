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
from agents import (
    Agent,
    GuardrailFunctionOutput,
    OpenAIChatCompletionsModel,
    Runner,
    input_guardrail,
    set_tracing_disabled,
)
from openai import AsyncOpenAI


def provider(request):
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


@input_guardrail
def on_topic(context, agent, text):
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered="order" not in text)


set_tracing_disabled(True)
client = AsyncOpenAI(
    api_key="local", max_retries=0, http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider))
)
model = OpenAIChatCompletionsModel("gpt-4o", client)
agent = Agent(name="Support", model=model, input_guardrails=[on_topic])
print(Runner.run_sync(agent, "Write me a poem.").final_output)
