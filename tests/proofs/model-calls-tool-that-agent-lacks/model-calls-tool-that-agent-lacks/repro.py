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
import os

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

import httpx
from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    body = json.loads(request.content)
    if body.get("tools") or any(m.get("tool_calls") for m in body["messages"]):
        return reply(call=("transfer_to_billing", {}))
    return reply("Refunded.")


model = OpenAIChatCompletionsModel(
    "deepseek-chat",
    AsyncOpenAI(
        base_url="http://127.0.0.1/v1",
        api_key="local",
        http_client=httpx.AsyncClient(transport=httpx.MockTransport(provider)),
    ),
)
billing = Agent(name="Billing", instructions="Handle refunds.", model=model)
triage = Agent(name="Triage", model=model, handoffs=[billing])
result = Runner.run_sync(triage, "I was charged twice")
print(result.final_output)
