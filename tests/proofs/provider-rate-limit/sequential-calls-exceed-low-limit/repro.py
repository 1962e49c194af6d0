# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.7.2", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import time

import httpx
from openai import OpenAI

accepted = []


def provider(request):
    if accepted and time.monotonic() - accepted[-1] < 1:
        message = "Rate limit reached for gpt-4o in organization org-local on requests per min (RPM): Limit 60, Used 60, Requested 1."
        return httpx.Response(429, json={"error": {"message": message, "code": "rate_limit_exceeded"}})
    accepted.append(time.monotonic())
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Noted."}}]})


client = OpenAI(
    api_key="local", max_retries=0, http_client=httpx.Client(transport=httpx.MockTransport(provider))
)
for note in ("First", "Second", "Third"):
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": note}])
assert len(accepted) == 3
