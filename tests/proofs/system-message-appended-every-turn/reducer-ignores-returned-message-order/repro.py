# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.3.1",
#     "langchain-anthropic==1.4.3",
#     "langchain-core==1.4.0",
#     "langgraph==1.2.0",
# ]
# [tool.uv]
# exclude-newer = "2026-05-20T00:00:00Z"
# ///

from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import SystemMessage
from stand_ins.anthropic_api import message
from stand_ins.server import serve


@before_agent
def page_context(state, runtime):
    return {"messages": [SystemMessage("The user is viewing invoice 204."), *state["messages"]]}


model = ChatAnthropic(
    model="claude-sonnet-4-5",
    api_key="test",
    max_tokens=200,
    base_url=serve(lambda req: message(req, {"type": "text", "text": "It is due on Friday."})),
)
agent = create_agent(model, [], system_prompt="You help with invoices.", middleware=[page_context])
print(agent.invoke({"messages": [("user", "When is this due?")]})["messages"][-1].content)
