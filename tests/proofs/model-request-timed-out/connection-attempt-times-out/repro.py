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


def provider(request):
    if request.url.host != "gateway.example":
        raise httpx.ConnectTimeout("timed out")  # As behind a firewall that drops the packets.
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
