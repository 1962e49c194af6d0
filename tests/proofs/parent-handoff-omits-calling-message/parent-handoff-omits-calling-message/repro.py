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
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from stand_ins.openai_transport import refuse, reply


def provider(request):
    body = json.loads(request.content)
    for before, after in zip(body["messages"], body["messages"][1:]):
        if after["role"] == "tool" and not before.get("tool_calls"):
            return refuse(
                400,
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                "messages.[1].role",
            )
    return reply(call=("to_billing", {})) if body.get("tools") else reply("Refunded.")


@tool
def to_billing(runtime: ToolRuntime) -> Command:
    """Transfer to the billing agent."""
    note = ToolMessage("Transferred", tool_call_id=runtime.tool_call_id)
    return Command(goto="billing", graph=Command.PARENT, update={"messages": [note]})


model = ChatOpenAI(
    model="gpt-4o",
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)
builder = StateGraph(MessagesState).add_node("triage", create_agent(model, [to_billing]))
builder.add_node("billing", create_agent(model, [])).add_edge(START, "triage")
result = builder.compile().invoke({"messages": [("user", "I was charged twice")]})
print(result["messages"][-1].content)
