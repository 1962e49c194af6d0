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
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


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
    messages = json.loads(request.content)["messages"]
    if messages[0]["role"] == "tool":
        text = "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
        error = {"message": text, "type": "invalid_request_error", "param": "messages.[0].role", "code": None}
        return httpx.Response(400, json={"error": error})
    return reply("Saved.") if messages[-1]["role"] == "tool" else reply(calls=[("save", {"text": "milk"})])


class State(TypedDict):
    messages: list


def save(text: str) -> str:
    """Save a note."""
    return "ok"


def assistant(state: State):
    return {"messages": [model.invoke(state["messages"])]}


http = httpx.Client(transport=httpx.MockTransport(provider))
model = ChatOpenAI(
    model="gpt-4o", base_url="http://127.0.0.1/v1", api_key="local", http_client=http
).bind_tools([save])
builder = StateGraph(State).add_node(assistant).add_node(ToolNode([save]))
builder.add_edge(START, "assistant").add_edge("tools", "assistant")
builder.add_conditional_edges("assistant", tools_condition)
result = builder.compile().invoke({"messages": [("user", "Note down: milk")]})
print(result["messages"][-1].content)
