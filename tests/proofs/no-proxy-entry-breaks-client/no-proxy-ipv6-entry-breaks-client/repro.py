# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import os

from openai import OpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve

# The container's environment.
os.environ["no_proxy"] = os.environ["NO_PROXY"] = "localhost,127.0.0.1,[::1]"
os.environ["OPENAI_BASE_URL"] = serve(lambda req: completion(req, "Hello.")) + "/v1"
os.environ["OPENAI_API_KEY"] = "sk-local"

client = OpenAI()
reply = client.chat.completions.create(
    model="gpt-4o-mini", messages=[{"role": "user", "content": "Say hello."}]
)
print(reply.choices[0].message.content)
