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
from openai import OpenAI

statuses = iter([502])


def provider(request):
    if next(statuses, 200) == 502:
        return httpx.Response(502, html="<html><title>502 Bad Gateway</title></html>")
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
