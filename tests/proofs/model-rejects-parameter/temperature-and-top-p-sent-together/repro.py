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
    if {"temperature", "top_p"} <= json.loads(request.content).keys():
        text = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
        return httpx.Response(
            400, json={"type": "error", "error": {"type": "invalid_request_error", "message": text}}
        )
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


SAMPLING = {"max_tokens": 512, "temperature": 0.2, "top_p": 0.9}
http = httpx.Client(transport=httpx.MockTransport(provider))
client = Anthropic(base_url="http://127.0.0.1", api_key="local", http_client=http)
message = client.messages.create(
    model="claude-sonnet-4-5-20250929", messages=[{"role": "user", "content": "Hi"}], **SAMPLING
)
print(message.content[0].text)
