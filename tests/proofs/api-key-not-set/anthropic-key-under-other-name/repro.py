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
import os

import httpx
from anthropic import Anthropic


def provider(request):
    return httpx.Response(200, json={"role": "assistant", "content": [{"type": "text", "text": "Hello."}]})


os.environ.pop("ANTHROPIC_API_KEY", None)
os.environ.pop("ANTHROPIC_AUTH_TOKEN", None)
os.environ["CLAUDE_API_KEY"] = "local"
client = Anthropic(http_client=httpx.Client(transport=httpx.MockTransport(provider)))
print(
    client.messages.create(
        model="claude-sonnet-4-5", max_tokens=2000, messages=[{"role": "user", "content": "Hi"}]
    )
)
