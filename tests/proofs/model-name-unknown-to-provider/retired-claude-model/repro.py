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
    if body["model"] != "claude-sonnet-4-5":
        message = f"model: {body['model']}"
        error = {"type": "not_found_error", "message": message}
        return httpx.Response(404, json={"type": "error", "error": error})
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


client = Anthropic(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.messages.create(
        model="claude-3-5-sonnet-latest", max_tokens=2000, messages=[{"role": "user", "content": "Hi"}]
    )
)
