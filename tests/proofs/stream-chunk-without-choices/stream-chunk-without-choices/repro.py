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
from openai import AzureOpenAI


def provider(request):
    chunks = [{"id": "", "choices": [], "prompt_filter_results": [{"prompt_index": 0}]}]
    chunks += [{"id": "c1", "choices": [{"index": 0, "delta": {"content": text}}]} for text in ("Hel", "lo")]
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return httpx.Response(200, text=events, headers={"Content-Type": "text/event-stream"})


http = httpx.Client(transport=httpx.MockTransport(provider))
client = AzureOpenAI(
    azure_endpoint="http://127.0.0.1", api_version="2024-06-01", api_key="local", http_client=http
)
messages = [{"role": "user", "content": "Hi"}]
answer = ""
for chunk in client.chat.completions.create(model="gpt-4o", messages=messages, stream=True):
    if chunk.choices[0].delta.content:
        answer += chunk.choices[0].delta.content
print(answer)
