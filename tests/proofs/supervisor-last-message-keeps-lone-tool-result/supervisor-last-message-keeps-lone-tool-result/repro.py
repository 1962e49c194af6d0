# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==0.3.60",
#     "langchain-openai==0.3.17",
#     "langgraph==0.4.5",
#     "langgraph-prebuilt==0.1.8",
#     "langgraph-supervisor==0.0.23",
# ]
# [tool.uv]
# exclude-newer = "2025-05-21T00:00:00Z"
# ///

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
from stand_ins.openai_api import completion, validate
from stand_ins.server import serve


def provider(request):
    messages = request["messages"]
    if problem := validate(messages):
        return problem
    if messages[0]["content"] == "You price orders.":
        return (
            completion(request, "42 euros.")
            if messages[-1]["content"] == "42"
            else completion(request, call=("quote", {"units": 6}))
        )
    return (
        completion(request, call=("transfer_to_pricing", {}))
        if len(messages) == 2
        else completion(request, "That is 42 euros.")
    )


@tool(return_direct=True)
def quote(units: int) -> int:
    """Price a number of units."""
    return units * 7


model = ChatOpenAI(model="gpt-4o", base_url=serve(provider), api_key="local")
pricing = create_react_agent(model, [quote], name="pricing", prompt="You price orders.")
team = create_supervisor([pricing], model=model, prompt="You lead the desk.").compile()
print(team.invoke({"messages": [("user", "What do six cost?")]})["messages"][-1].content)
