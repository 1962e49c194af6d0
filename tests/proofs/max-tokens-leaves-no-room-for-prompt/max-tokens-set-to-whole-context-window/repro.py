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
from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
from stand_ins.openai_transport import reply


def provider(request):
    body = json.loads(request.content)
    prompt, completion = len(str(body["messages"])) // 4, body.get("max_tokens", 0)
    if prompt + completion > 8192:
        text = f"This model's maximum context length is 8192 tokens. However, you requested {prompt + completion} tokens ({prompt} in the messages, {completion} in the completion). Please reduce the length of the messages or completion."
        return httpx.Response(
            400,
            json={"object": "error", "message": text, "type": "BadRequestError", "param": None, "code": 400},
        )
    return reply("Oslo.")


http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
model = OpenAIChatCompletionsModel(
    "llama-3.1-8b", AsyncOpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
)
agent = Agent(
    name="Tutor", instructions="Answer briefly.", model=model, model_settings=ModelSettings(max_tokens=8192)
)
result = Runner.run_sync(agent, "What is the capital of Norway?")
print(result.final_output)
