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
    if req["reasoning"].get("summary"):
        text = (
            "Your organization must be verified to generate reasoning summaries. Please go to: "
            "https://platform.openai.com/settings/organization/general and click on Verify Organization. "
            "If you just verified, it can take up to 15 minutes for access to propagate."
        )
        return 400, {
            "error": {
                "message": text,
                "type": "invalid_request_error",
                "param": "reasoning.summary",
                "code": "unsupported_value",
            }
        }
    return 200, {"id": "resp_1", "object": "response", "status": "completed", "output": []}


client = OpenAI(base_url=f"{serve(model)}/v1", api_key="sk-local")
reply = client.responses.create(
    model="gpt-5", input="Plan the rota.", reasoning={"effort": "low", "summary": "auto"}
)
print(reply.status)
