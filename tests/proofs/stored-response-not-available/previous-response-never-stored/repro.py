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

stored = set()


def provider(request):
    body = json.loads(request.content)
    previous = body.get("previous_response_id")
    if body.get("store", True) and not previous:
        stored.add("resp_1")
    if previous and previous not in stored:
        message = f"Previous response with id '{previous}' not found."
        error = {"message": message, "code": "previous_response_not_found", "type": "invalid_request_error"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"id": "resp_1", "output": []})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
first = client.responses.create(model="gpt-5", input="Hi", store=False)
print(client.responses.create(model="gpt-5", input="Go on.", previous_response_id=first.id).id)
