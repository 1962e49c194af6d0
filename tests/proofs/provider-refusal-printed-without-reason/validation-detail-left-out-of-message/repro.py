# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.76.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///

from openai import OpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(request):
    if "seed" in request:
        return 422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]}
    return completion(request, "Hello.")


client = OpenAI(base_url=serve(provider) + "/v1", api_key="sk-local")
reply = client.chat.completions.create(model="chat", messages=[{"role": "user", "content": "Hi."}], seed=7)
print(reply.choices[0].message.content)
