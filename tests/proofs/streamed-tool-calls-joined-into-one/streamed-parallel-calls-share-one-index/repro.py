# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import json

from openai import OpenAI
from stand_ins.server import serve


def provider(req):
    def chunk(delta, finish=None):
        body = {"id": "c1", "object": "chat.completion.chunk", "created": 1767000000, "model": req["model"]}
        return (
            "data: "
            + json.dumps({**body, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
            + "\n\n"
        )

    events = []
    for city in ("Oslo", "Lima"):
        function = {"name": "weather", "arguments": json.dumps({"city": city})}
        events.append(
            chunk(
                {"tool_calls": [{"index": 0, "id": f"call-{city}", "type": "function", "function": function}]}
            )
        )
    return 200, "".join(events) + chunk({}, "stop") + "data: [DONE]\n\n"


def weather(city):
    return f"{city}: 12 C"


client = OpenAI(base_url=serve(provider) + "/v1beta/openai", api_key="local")
schema = {"type": "object", "properties": {"city": {"type": "string"}}}
stream = client.chat.completions.create(
    model="gemini-2.5-flash",
    messages=[{"role": "user", "content": "Compare the weather in Oslo and Lima."}],
    tools=[{"type": "function", "function": {"name": "weather", "parameters": schema}}],
    stream=True,
)
calls = {}
for event in stream:
    for part in event.choices[0].delta.tool_calls or []:
        call = calls.setdefault(part.index, {"id": part.id, "name": part.function.name, "arguments": ""})
        call["arguments"] += part.function.arguments or ""
for call in calls.values():
    print(weather(**json.loads(call["arguments"])))
