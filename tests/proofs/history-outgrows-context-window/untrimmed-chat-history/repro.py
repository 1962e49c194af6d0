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
    if (used := len(request.content) // 4) > 8192:
        message = f"This model's maximum context length is 8192 tokens. However, your messages resulted in {used} tokens."
        return httpx.Response(400, json={"error": {"message": message, "code": "context_length_exceeded"}})
    return httpx.Response(200, json={"choices": [{"message": {"role": "assistant", "content": "Noted."}}]})


client = OpenAI(api_key="local", http_client=httpx.Client(transport=httpx.MockTransport(provider)))
history = []
for _ in range(60):
    history.append({"role": "user", "content": "Please add this to the minutes. " * 30})
    reply = client.chat.completions.create(model="gpt-4", messages=history)
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
assert len(history) == 120
