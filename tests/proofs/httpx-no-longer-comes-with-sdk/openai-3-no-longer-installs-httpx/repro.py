# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.0.0"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

import httpx
from openai import OpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve

base_url = serve(lambda req: completion(req, "Hello.")) + "/v1"
client = OpenAI(base_url=base_url, api_key="sk-local", timeout=httpx.Timeout(60, connect=5))
reply = client.chat.completions.create(
    model="gpt-4o-mini", messages=[{"role": "user", "content": "Say hello."}]
)
print(reply.choices[0].message.content)
