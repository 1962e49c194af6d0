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


import httpx
from anthropic import Anthropic


def provider(request):
    body = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "A report."}],
        "stop_reason": "end_turn",
    }
    return httpx.Response(200, json=body)


client = Anthropic(
    base_url="http://127.0.0.1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)


def write_report(topic):
    message = client.messages.create(
        model="claude-sonnet-4-5", max_tokens=64000, messages=[{"role": "user", "content": topic}]
    )
    return message.content[0].text


report = write_report("Bees")
print(report)
