# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[anthropic]==2.13.0", "anthropic==1.0.0"]
#
# [tool.uv]
# exclude-newer = "2026-08-22T00:00:00Z"
# ///

from anthropic import AsyncAnthropic
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from stand_ins.server import serve


def model(req):
    usage = {"input_tokens": 12, "output_tokens": 2}
    content = [{"type": "text", "text": "billing"}]
    return 200, {
        "id": "msg_01",
        "type": "message",
        "role": "assistant",
        "model": req["model"],
        "content": content,
        "stop_reason": "end_turn",
        "usage": usage,
    }


client = AsyncAnthropic(base_url=serve(model), api_key="sk-ant-local")
agent = Agent(
    AnthropicModel("claude-haiku-4-5", provider=AnthropicProvider(anthropic_client=client)),
    instructions="Name the team for this ticket.",
)
print(agent.run_sync("I was charged twice.").output)
