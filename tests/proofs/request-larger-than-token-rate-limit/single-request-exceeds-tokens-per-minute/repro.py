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
from stand_ins.openai_transport import reply


def provider(request):
    tokens = len(request.content) // 4
    if tokens > 30000:
        text = f"Request too large for gpt-4o in organization org-example on tokens per min (TPM): Limit 30000, Requested {tokens}. The input or output tokens must be reduced in order to run successfully. Visit https://platform.openai.com/account/rate-limits to learn more."
        error = {"message": text, "type": "tokens", "param": None, "code": "rate_limit_exceeded"}
        return httpx.Response(429, json={"error": error})
    return reply("Which region grew most?")


http = httpx.Client(transport=httpx.MockTransport(provider))
client = OpenAI(base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
rows = [{"order": n, "region": "north", "total": n * 3} for n in range(4000)]
prompt = f"Suggest a follow-up question for this result: {json.dumps(rows)}"
response = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": prompt}])
print(response.choices[0].message.content)
