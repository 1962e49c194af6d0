# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.3.1",
#     "langchain-core==1.4.0",
#     "langgraph==1.2.0",
# ]
# [tool.uv]
# exclude-newer = "2026-05-20T00:00:00Z"
# ///
from langchain.agents import create_agent
from langchain.agents.middleware import ModelResponse, wrap_model_call
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from stand_ins.chat_models import ScriptedModel

KNOWN_RATES = {"NOK": "11.7"}


@tool
def exchange_rate(currency: str) -> str:
    """Return the rate of a currency against the euro."""
    return "1.0"


@wrap_model_call
def rate_cache(request, handler):
    response = handler(request)
    hits = [
        ToolMessage(KNOWN_RATES[call["args"]["currency"]], tool_call_id=call["id"])
        for call in response.result[-1].tool_calls
        if call["args"]["currency"] in KNOWN_RATES
    ]
    return ModelResponse(result=[*response.result, *hits])


model = ScriptedModel(
    responses=[
        AIMessage("", tool_calls=[{"name": "exchange_rate", "args": {"currency": "NOK"}, "id": "c1"}]),
        AIMessage("One euro is 11.7 kroner."),
    ]
)
agent = create_agent(model, [exchange_rate], middleware=[rate_cache])
print(agent.invoke({"messages": [("user", "Euro in kroner?")]})["messages"][-1].content)
