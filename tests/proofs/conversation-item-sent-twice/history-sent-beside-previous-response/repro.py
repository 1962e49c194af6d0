# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==3.74.1", "anyio==4.16.0", "httpx2==2.18.1"]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///

from openai import OpenAI
from stand_ins.server import serve

stored = []


def model(req):
    known = {item["id"] for item in stored} if req.get("previous_response_id") else set()
    for item in req["input"]:
        if item.get("id") in known:
            text = f"Duplicate item found with id {item['id']}. Remove duplicate items from your input and try again."
            return 400, {
                "error": {"message": text, "type": "invalid_request_error", "param": "input", "code": None}
            }
    stored.append({"type": "message", "id": f"msg_68d3a{len(stored)}", "role": "assistant", "content": []})
    return 200, {
        "id": f"resp_{len(stored)}",
        "object": "response",
        "status": "completed",
        "output": stored[-1:],
    }


client = OpenAI(base_url=f"{serve(model)}/v1", api_key="sk-local")
history, last = [], None
for question in ("When do you open?", "And on Sunday?"):
    history.append({"role": "user", "content": question})
    reply = client.responses.create(model="gpt-4.1", input=history, previous_response_id=last)
    history += reply.output
    last = reply.id
