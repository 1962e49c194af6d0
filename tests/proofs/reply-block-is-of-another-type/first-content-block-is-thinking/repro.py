# /// script
# requires-python = "==3.12.*"
# dependencies = ["anthropic==0.117.0"]
#
# [tool.uv]
# exclude-newer = "2026-07-20T00:00:00Z"
# ///

from anthropic import Anthropic
from stand_ins.anthropic_api import message
from stand_ins.server import serve


def provider(req):
    blocks = [{"type": "text", "text": "The change looks safe."}]
    if len(req["messages"][-1]["content"]) > 200:
        blocks.insert(0, {"type": "thinking", "thinking": "", "signature": "EqQBCkYIBxgC"})
    return message(req, *blocks)


client = Anthropic(base_url=serve(provider), api_key="sk-ant-local")


def review(diff):
    reply = client.messages.create(
        model="claude-sonnet-5", max_tokens=2048, messages=[{"role": "user", "content": f"Review:\n{diff}"}]
    )
    return reply.content[0].text


for diff in ("+ retries = 3", "+ total += price * quantity\n" * 20):
    print(review(diff))
