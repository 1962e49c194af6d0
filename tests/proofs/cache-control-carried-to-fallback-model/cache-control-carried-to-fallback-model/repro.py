# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///

from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_openai import ChatOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve


def claude(request):
    return 529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


primary = ChatAnthropic(
    model="claude-sonnet-4-5", base_url=serve(claude), api_key="local", max_retries=0, max_tokens=500
)
backup = ChatOpenAI(
    model="gpt-4o-mini",
    base_url=serve(lambda request: completion(request, "We open at nine.")),
    api_key="local",
)
agent = create_agent(
    primary, [], middleware=[AnthropicPromptCachingMiddleware(), ModelFallbackMiddleware(backup)]
)
print(agent.invoke({"messages": [("user", "When do you open?")]})["messages"][-1].content)
