# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.74.1", "anyio==4.16.0", "httpx2==2.18.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import json

from openai import OpenAI
from stand_ins.server import serve


def model(req):
    if not req.get("stream"):
        text = "This model only support stream mode, please enable the stream parameter to access the model. "
        return 400, {
            "error": {
                "code": "invalid_parameter_error",
                "param": None,
                "message": text,
                "type": "invalid_request_error",
            }
        }
    chunk = {"choices": [{"index": 0, "delta": {"content": "Monday."}, "finish_reason": "stop"}]}
    return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


client = OpenAI(base_url=f"{serve(model)}/compatible-mode/v1", api_key="sk-local")
messages = [{"role": "user", "content": "When do you open?"}]
reply = client.chat.completions.create(model="qwq-plus", messages=messages)
print(reply.choices[0].message.content)
