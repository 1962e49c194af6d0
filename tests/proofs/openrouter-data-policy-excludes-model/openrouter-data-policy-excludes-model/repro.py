# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.74.1", "anyio==4.16.0", "httpx2==2.18.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

from openai import OpenAI
from stand_ins.server import serve


def model(req):
    if req["model"].endswith(":free"):
        text = "No endpoints found matching your data policy (Free model training). Configure: https://openrouter.ai/settings/privacy"
        return 404, {"error": {"message": text, "code": 404}}
    return 200, {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Monday."}}]}


client = OpenAI(base_url=f"{serve(model)}/api/v1", api_key="sk-or-local")
reply = client.chat.completions.create(
    model="openai/gpt-oss-20b:free", messages=[{"role": "user", "content": "When do you open?"}]
)
print(reply.choices[0].message.content)
