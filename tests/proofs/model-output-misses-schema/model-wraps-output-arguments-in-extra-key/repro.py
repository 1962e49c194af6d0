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


def reply(content=None, calls=()):
    message = {"role": "assistant", "content": content}
    for n, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        message.setdefault("tool_calls", []).append(
            {"id": f"call_{n}", "type": "function", "function": function}
        )
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    body = {"id": "c1", "object": "chat.completion", "created": 1, "model": "gpt-4o", "choices": [choice]}
    return httpx.Response(200, json=body)


def provider(request):
    tool = json.loads(request.content)["tools"][0]["function"]
    fields = {"reflection": "Start broad.", "question": "Is it an animal?"}
    return reply(calls=[(tool["name"], fields if tool.get("strict") else {"_": fields})])


class Move(BaseModel):
    reflection: str
    question: str
    confidence: float = 0.5


http = httpx.AsyncClient(transport=httpx.MockTransport(provider))
model = OpenAIChatModel(
    "gpt-4o", provider=OpenAIProvider(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
)
result = Agent(model, output_type=Move).run_sync("Play twenty questions")
print(result.output)
