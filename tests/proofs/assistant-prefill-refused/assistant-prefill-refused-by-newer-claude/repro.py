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
    if req["messages"][-1]["role"] == "assistant":
        text = "This model does not support assistant message prefill. The conversation must end with a user message."
        return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
    return message(req, {"type": "text", "text": "Our new kettle boils in ninety seconds."})


client = Anthropic(base_url=serve(provider), api_key="sk-ant-local")
transcript = [{"role": "user", "content": "Announce the new kettle."}]
for role in ("You write a first draft.", "You tighten the latest draft."):
    reply = client.messages.create(model="claude-opus-4-6", max_tokens=512, system=role, messages=transcript)
    transcript.append({"role": "assistant", "content": reply.content[0].text})
print(transcript[-1]["content"])
