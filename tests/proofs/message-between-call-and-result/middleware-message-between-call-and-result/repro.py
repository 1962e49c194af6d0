# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-anthropic==1.9.3",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from stand_ins.openai_api import serve_replies

URL = serve_replies(*[("build_status", {"job": "api"})] * 3, "The build is still running.")


@tool
def build_status(job: str) -> str:
    """Return the status of a build job."""
    return "running"


class RepeatGuard(AgentMiddleware):
    def after_model(self, state, runtime):
        calls = [(c["name"], c["args"]) for m in state["messages"] for c in getattr(m, "tool_calls", [])]
        if (
            calls
            and calls.count(calls[-1]) == 3
            and state["messages"][-1].type == "ai"
            and state["messages"][-1].tool_calls
        ):
            return {"messages": [HumanMessage("You are repeating yourself. Answer with what you have.")]}


model = ChatOpenAI(model="gpt-4o-mini", api_key="test", base_url=URL)
agent = create_agent(model, [build_status], middleware=[RepeatGuard()])
print(agent.invoke({"messages": [("user", "Is the api build done?")]})["messages"][-1].content)
