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
from openai import OpenAI


def provider(request):
    body = json.loads(request.content)
    if body["model"] == "gemini-2.5-pro":
        message = (
            "You exceeded your current quota, please check your plan and billing details. * Quota "
            "exceeded for metric: "
            "generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: 0"
        )
        error = {"message": message, "code": 429, "status": "RESOURCE_EXHAUSTED"}
        return httpx.Response(429, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.chat.completions.create(model="gemini-2.5-pro", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
