# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain-core==0.3.79",
#     "langchain-openai==0.3.35",
#     "langgraph==0.6.11",
#     "langgraph-prebuilt==0.6.5",
#     "langgraph-swarm==0.0.14",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from langgraph_swarm import create_handoff_tool, create_swarm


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
    if "tools" not in body:
        return reply("Refunded.")
    calls = [("transfer_to_billing", {}), ("order_status", {"order": 7})]
    return reply(calls=calls if body.get("parallel_tool_calls", True) else calls[:1])


def order_status(order: int) -> str:
    """Look up an order."""
    return "lost"


http = httpx.Client(transport=httpx.MockTransport(provider))
model = ChatOpenAI(model="gpt-4o", base_url="http://127.0.0.1/v1", api_key="local", http_client=http)
tools = [order_status, create_handoff_tool(agent_name="billing")]
support = create_react_agent(model, tools, name="support")
billing = create_react_agent(model, [], name="billing")
app = create_swarm([support, billing], default_active_agent="support").compile()
result = app.invoke({"messages": [("user", "Where is order 7? I want a refund.")]})
print(result["messages"][-1].content)
