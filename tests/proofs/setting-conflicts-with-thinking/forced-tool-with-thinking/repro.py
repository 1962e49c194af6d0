# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json

import httpx
from anthropic import Anthropic


def provider(request):
    body = json.loads(request.content)
    if body["thinking"] and body["tool_choice"]["type"] != "auto":
        message = "Thinking may not be enabled when tool_choice forces tool use."
        error = {"message": message, "type": "invalid_request_error"}
        return httpx.Response(400, json={"type": "error", "error": error})
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


client = Anthropic(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.messages.create(
        model="claude-sonnet-4-5",
        max_tokens=4000,
        messages=[{"role": "user", "content": "Hi"}],
        thinking={"type": "enabled", "budget_tokens": 2000},
        tools=[{"name": "answer", "input_schema": {"type": "object"}}],
        tool_choice={"type": "any"},
    )
)
