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

statuses = iter([529])


def provider(request):
    if next(statuses, 200) == 529:
        message = "Overloaded"
        error = {"message": message, "type": "overloaded_error"}
        return httpx.Response(529, json={"type": "error", "error": error})
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


client = Anthropic(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
print(
    client.messages.create(
        model="claude-sonnet-4-5", max_tokens=2000, messages=[{"role": "user", "content": "Hi"}]
    )
)
