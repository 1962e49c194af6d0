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
from stand_ins.openai_transport import refuse, reply


def provider(request):
    body = json.loads(request.content)
    if body["model"].startswith(("o1", "o3", "gpt-5")) and "max_tokens" in body:
        return refuse(
            400,
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            "max_tokens",
            "unsupported_parameter",
        )
    return reply("A summary.")


client = OpenAI(
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)


def summarise(text, model):
    messages = [{"role": "user", "content": f"Summarise: {text}"}]
    response = client.chat.completions.create(model=model, messages=messages, max_tokens=500)
    return response.choices[0].message.content


summaries = [summarise("A long text", model) for model in ("gpt-4o", "gpt-5")]
print(summaries)
