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
    tokens = max(len(text) for text in body["input"]) // 4
    if tokens > 8192:
        message = (
            f"This model's maximum context length is 8192 tokens, however you requested {tokens} "
            f"tokens ({tokens} in your prompt; 0 for the completion). Please reduce your prompt; or"
            " completion length."
        )
        error = {"message": message, "type": "invalid_request_error"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"data": [{"index": 0, "embedding": [0.1, 0.2]}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
manual = "Press the button. " * 5000
chunks = [manual]
print(client.embeddings.create(model="text-embedding-3-small", input=chunks))
