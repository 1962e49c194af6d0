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
from itertools import pairwise

import httpx
from openai import OpenAI


def provider(request):
    body = json.loads(request.content)
    if any(one["role"] == other["role"] for one, other in pairwise(body["messages"])):
        message = "Conversation roles must alternate user/assistant/user/assistant/..."
        error = {"message": message, "type": "BadRequestError"}
        return httpx.Response(400, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
texts = ["The order is late.", "What should I do?"]
messages = [{"role": "user", "content": text} for text in texts]
print(client.chat.completions.create(model="gemma-3", messages=messages).choices[0].message.content)
