# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_openai import ChatOpenAI


def reply(content=None, calls=()):
    message = {"role": "assistant", "content": content}
    for n, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        message.setdefault("tool_calls", []).append(
            {"id": f"call_{n}", "type": "function", "function": function}
        )
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    body = {"id": "c1", "object": "chat.completion", "created": 1, "model": "gpt-4o", "choices": [choice]}
    return httpx.Response(200, json=body)


def provider(request):
    body = json.loads(request.content)
    if body["messages"][-1]["role"] == "tool":
        return reply("Planned.")
    calls = [
        ("write_todos", {"todos": [{"content": job, "status": "pending"}]}) for job in ("Flights", "Hotel")
    ]
    return reply(calls=calls if body.get("parallel_tool_calls", True) else calls[:1])


http = httpx.Client(transport=httpx.MockTransport(provider))
model = ChatOpenAI(model="gpt-4o", base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
agent = create_agent(model, tools=[], middleware=[TodoListMiddleware()])
result = agent.invoke({"messages": [("user", "Plan my trip to Oslo")]})
print(result["todos"])
