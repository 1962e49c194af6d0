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
    if any(turn.get("tool_calls") and "reasoning_content" not in turn for turn in body["messages"]):
        message = "Missing `reasoning_content` field in the assistant message at message index 1."
        error = {"message": message, "type": "invalid_request_error"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
call = {"id": "call_1", "type": "function", "function": {"name": "order_status", "arguments": "{}"}}
reply = {"role": "assistant", "tool_calls": [call], "reasoning_content": "Look it up."}
messages = [
    {"role": "user", "content": "Where is my order?"},
    {"role": "assistant", "tool_calls": reply["tool_calls"]},
    {"role": "tool", "tool_call_id": "call_1", "content": "shipped"},
]
print(client.chat.completions.create(model="deepseek-reasoner", messages=messages).choices[0].message.content)
