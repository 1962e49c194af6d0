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
import re

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from stand_ins.openai_transport import refuse, reply


def provider(request):
    for n, message in enumerate(json.loads(request.content)["messages"]):
        if not re.fullmatch("[a-zA-Z0-9_-]+", message.get("name", "x")):
            return refuse(
                400,
                f"Invalid 'messages[{n}].name': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.",
                f"messages[{n}].name",
                "invalid_value",
            )
    return reply("Done.")


model = ChatOpenAI(
    model="gpt-4o",
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)


def member(name):
    def run(state: MessagesState):
        return {"messages": [AIMessage(model.invoke(state["messages"]).content, name=name)]}

    return run


builder = StateGraph(MessagesState).add_node("research", member("Market Researcher"))
builder.add_node("write", member("Writer")).add_edge(START, "research").add_edge("research", "write")
result = builder.compile().invoke({"messages": [("user", "Report on bees")]})
print(result["messages"][-1].content)
