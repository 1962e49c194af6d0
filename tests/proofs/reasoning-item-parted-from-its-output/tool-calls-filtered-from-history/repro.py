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
    kinds = [item["type"] for item in body["input"]]
    if kinds == ["reasoning", "message"]:
        message = "Item 'rs_1' of type 'reasoning' was provided without its required following item."
        error = {"message": message, "param": "input", "type": "invalid_request_error"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"output": []})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
history = [
    {"type": "reasoning", "id": "rs_1", "summary": []},
    {"type": "web_search_call", "id": "ws_1", "status": "completed"},
    {"type": "message", "role": "user", "content": "Go on."},
]
kept = [item for item in history if not item["type"].endswith("_call")]
print(client.responses.create(model="gpt-5", input=kept).output_text)
