# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[anthropic]==2.32.2", "anthropic==1.0.0", "httpx==0.28.1"]
# [tool.uv]
# exclude-newer = "2026-08-22T00:00:00Z"
# ///

from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from stand_ins.server import serve


def claude(req):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": req["model"],
        "content": [{"type": "text", "text": "Lisbon."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 9, "output_tokens": 3},
    }


provider = AnthropicProvider(api_key="sk-ant-local", base_url=serve(claude))
agent = Agent(AnthropicModel("claude-sonnet-4-5", provider=provider))
print(agent.run_sync("What is the capital of Portugal?").output)
