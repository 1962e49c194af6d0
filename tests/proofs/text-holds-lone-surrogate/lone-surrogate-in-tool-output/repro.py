# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import os
import tempfile

from openai import OpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if req["messages"][-1]["role"] == "user":
        return completion(req, call=("list_files", {}))
    return completion(req, "There are two documents.")


def list_files(folder):
    return "\n".join(sorted(os.listdir(folder)))


client = OpenAI(base_url=serve(provider) + "/v1", api_key="sk-local")
tools = [
    {
        "type": "function",
        "function": {"name": "list_files", "parameters": {"type": "object", "properties": {}}},
    }
]
history = [{"role": "user", "content": "What is in the upload?"}]
with tempfile.TemporaryDirectory() as upload:
    for name in (b"notes.txt", b"r\xe9sum\xe9.txt"):
        open(os.path.join(os.fsencode(upload), name), "w").close()
    while True:
        reply = (
            client.chat.completions.create(model="gpt-4o", messages=history, tools=tools).choices[0].message
        )
        history.append(reply)
        if not reply.tool_calls:
            break
        history += [
            {"role": "tool", "tool_call_id": call.id, "content": list_files(upload)}
            for call in reply.tool_calls
        ]
print(reply.content)
