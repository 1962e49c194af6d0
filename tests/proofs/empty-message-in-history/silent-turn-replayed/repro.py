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
    if not all(turn["content"] for turn in body["messages"]):
        message = (
            "messages.1: all messages must have non-empty content except for the optional final "
            "assistant message"
        )
        error = {"message": message, "type": "invalid_request_error"}
        return httpx.Response(400, json={"type": "error", "error": error})
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


client = Anthropic(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
history = [
    {"role": "user", "content": "Thanks."},
    {"role": "assistant", "content": []},
    {"role": "user", "content": "One more thing."},
]
print(client.messages.create(model="claude-sonnet-4-5", max_tokens=2000, messages=history))
