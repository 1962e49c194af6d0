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
import asyncio

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from stand_ins.chat_models import ScriptedModel

researcher = create_agent(ScriptedModel(responses=[AIMessage("Three suppliers ship to Norway.")]), [])


@tool
def delegate(task: str) -> str:
    """Hand a task to the researcher."""
    result = asyncio.run(researcher.ainvoke({"messages": [("user", task)]}))
    return result["messages"][-1].content


model = ScriptedModel(
    responses=[
        AIMessage("", tool_calls=[{"name": "delegate", "args": {"task": "Find suppliers"}, "id": "c1"}]),
        AIMessage("There are three."),
    ]
)
with SqliteSaver.from_conn_string(":memory:") as saver:
    lead = create_agent(model, [delegate], checkpointer=saver)
    result = lead.invoke(
        {"messages": [("user", "Who ships to Norway?")]}, {"configurable": {"thread_id": "1"}}
    )
    print(result["messages"][-1].content)
