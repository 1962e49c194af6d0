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
import openai
from stand_ins.openai_transport import reply


def provider(request):
    return reply("A summary.")


openai.api_key = "local"
openai.base_url = "http://127.0.0.1/v1/"
openai.http_client = httpx.Client(transport=httpx.MockTransport(provider))


def summarise(text):
    response = openai.ChatCompletion.create(model="gpt-4o", messages=[{"role": "user", "content": text}])
    return response.choices[0].message.content


summary = summarise("A long text")
print(summary)
