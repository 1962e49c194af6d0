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

REGION_SUPPORTED = False


def provider(request):
    if not REGION_SUPPORTED:
        message = "Country, region, or territory not supported"
        error = {
            "message": message,
            "type": "request_forbidden",
            "code": "unsupported_country_region_territory",
        }
        return httpx.Response(403, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Hello."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    .choices[0]
    .message.content
)
