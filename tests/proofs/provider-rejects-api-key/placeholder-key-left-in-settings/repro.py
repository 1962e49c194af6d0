# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.7.2", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import httpx
from openai import OpenAI


def provider(request):
    if request.headers["Authorization"] != "Bearer local":
        error = {"message": "Incorrect API key provided: your-key.", "code": "invalid_api_key"}
        return httpx.Response(401, json={"error": error})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Noted."}}]})


client = OpenAI(api_key="your-key", http_client=httpx.Client(transport=httpx.MockTransport(provider)))
reply = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
assert reply.choices[0].message.content == "Noted."
