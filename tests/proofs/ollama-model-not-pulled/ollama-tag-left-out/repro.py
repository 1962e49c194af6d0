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
    if body["model"] != "llama3.1:8b":
        message = f'model "{body["model"]}" not found, try pulling it first'
        error = {"message": message, "type": "api_error"}
        return httpx.Response(404, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.chat.completions.create(model="llama3.1", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
