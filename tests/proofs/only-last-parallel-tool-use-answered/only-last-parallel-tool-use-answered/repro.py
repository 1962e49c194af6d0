# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0", "anthropic==0.72.0", "anyio==4.11.0", "certifi==2025.10.5",
#     "distro==1.9.0", "docstring-parser==0.17.0", "h11==0.16.0", "httpcore==1.0.9", "httpx==0.28.1",
#     "idna==3.11", "jiter==0.12.0", "pydantic==2.12.4", "pydantic-core==2.41.5", "sniffio==1.3.1",
#     "typing-extensions==4.15.0", "typing-inspection==0.4.2",
# ]
# ///

from anthropic import Anthropic
from stand_ins.anthropic_api import message
from stand_ins.server import serve


def backend(req):
    turns = [m["content"] if isinstance(m["content"], list) else [] for m in req["messages"]]
    for i, (turn, following) in enumerate(zip(turns, turns[1:] + [[]])):
        answered = [block.get("tool_use_id") for block in following]
        if ids := [b["id"] for b in turn if b["type"] == "tool_use" and b["id"] not in answered]:
            text = f"messages.{i}: `tool_use` ids were found without `tool_result` blocks immediately after: {', '.join(ids)}. Each `tool_use` block must have a corresponding `tool_result` block in the next message."
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
    if turns[-1]:
        return message(req, {"type": "text", "text": "; ".join(b["content"] for b in turns[-1])})
    cities = [w.strip("?") for w in req["messages"][-1]["content"].split()[1:] if w.istitle()]
    ids = [f"toolu_01Xq7{len(turns)}Lm{n}Vd9Ke2RbT4sWz8Hc" for n in range(len(cities))]
    uses = [
        {"type": "tool_use", "id": i, "name": "weather", "input": {"city": c}} for i, c in zip(ids, cities)
    ]
    return message(req, *uses)


client = Anthropic(base_url=serve(backend), api_key="sk-ant-local")
TOOLS = [{"name": "weather", "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}}}]
history = []


def run_tool(block):
    return {"type": "tool_result", "tool_use_id": block.id, "content": f"mild in {block.input['city']}"}


def ask(question):
    history.append({"role": "user", "content": question})
    while True:
        reply = client.messages.create(
            model="claude-sonnet-4-5", max_tokens=1024, messages=history, tools=TOOLS
        )
        history.append({"role": "assistant", "content": reply.content})
        blocks = {block.type: block for block in reply.content}
        if reply.stop_reason != "tool_use":
            return blocks["text"].text
        history.append({"role": "user", "content": [run_tool(blocks["tool_use"])]})


print(ask("Weather in Oslo?"))
answer = ask("And in Lima and Perth?")
print(answer)
