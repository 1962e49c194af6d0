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
import os

os.environ["LANGSMITH_TRACING"] = "false"

import httpx
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from stand_ins.openai_transport import refuse, reply


def provider(request):
    if request.url.path != "/v1/chat/completions":
        return refuse(404, f"Invalid URL (POST {request.url.path})")
    return reply("Hello!")


SETTINGS = {"model": "gpt-4o", "base_url": "http://127.0.0.1/v1/chat/completions", "api_key": "local"}
agent = create_agent(
    ChatOpenAI(**SETTINGS, http_client=httpx.Client(transport=httpx.MockTransport(provider))), []
)
result = agent.invoke({"messages": [("user", "Hi")]})
print(result["messages"][-1].content)
