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
    tokens = len(json.dumps(body["messages"])) // 4
    if tokens > 30_000:
        message = (
            "Request too large for gpt-4o in organization org-local on tokens per min (TPM): Limit"
            f" 30000, Requested {tokens}. The input or output tokens must be reduced in order to "
            "run successfully."
        )
        error = {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}
        return httpx.Response(429, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
rows = [f"order {number}: shipped" for number in range(10_000)]
question = "Summarise these orders: " + ", ".join(rows)
print(
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": question}])
    .choices[0]
    .message.content
)
