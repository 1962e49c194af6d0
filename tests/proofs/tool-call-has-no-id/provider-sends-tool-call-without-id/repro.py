# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain-core==1.9.6",
#   "langgraph==1.3.6",
#   "langgraph-checkpoint==4.4.2",
#   "langchain-openai==1.2.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from stand_ins.openai_api import completion
from stand_ins.server import serve


def gateway(request):
    if request["messages"][-1]["role"] != "user":
        return completion(request, "It is sunny.")
    reply = completion(request, call=("weather", {"city": "Oslo"}))
    del reply["choices"][0]["message"]["tool_calls"][0]["id"]
    return reply


@tool
def weather(city: str) -> str:
    """Give today's weather."""
    return f"sunny in {city}"


model = ChatOpenAI(model="qwen", api_key="local", base_url=serve(gateway) + "/v1")


def assistant(state: MessagesState):
    reply = model.bind_tools([weather]).invoke(state["messages"])
    return {"messages": [reply]}


builder = StateGraph(MessagesState).add_node(assistant).add_node("tools", ToolNode([weather]))
builder.add_edge(START, "assistant").add_edge("tools", "assistant")
builder.add_conditional_edges("assistant", tools_condition)
print(builder.compile().invoke({"messages": ["Weather in Oslo?"]})["messages"][-1].content)
