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
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from stand_ins.openai_transport import refuse, reply


def provider(request):
    messages = json.loads(request.content)["messages"]
    for before, after in zip(messages, messages[1:]):
        if before.get("tool_calls") and after["role"] != "tool":
            return refuse(
                400,
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: call_8fK2",
                "messages",
            )
    return reply("Refunded.") if messages[-1]["role"] == "tool" else reply(call=("refund", {"order": 7}))


@tool
def refund(order: int) -> str:
    """Refund an order."""
    return "done" if interrupt(f"Refund order {order}?") == "yes" else "declined"


model = ChatOpenAI(
    model="gpt-4o",
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)
agent = create_agent(model, [refund], checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "u1"}}
for text in ["Refund order 7", "yes"]:
    result = agent.invoke({"messages": [("user", text)]}, config)
print(result["messages"][-1].content)
