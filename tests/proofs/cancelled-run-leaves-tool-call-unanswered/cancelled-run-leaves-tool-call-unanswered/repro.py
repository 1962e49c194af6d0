# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.7.32",
#     "langchain==1.7.0",
#     "langchain-anthropic==1.9.1",
#     "langchain-core==1.9.5",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "openai==3.74.1",
# ]
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from stand_ins.openai_api import completion, validate
from stand_ins.server import serve


def provider(request):
    messages = request["messages"]
    if "report" in (messages[-1]["content"] or ""):
        return completion(request, call=("export_sales", {"year": 2025}))
    return validate(messages) or completion(request, "We open at nine.")


working = asyncio.Event()


@tool
async def export_sales(year: int) -> str:
    """Export one year of sales."""
    working.set()
    await asyncio.sleep(60)
    return f"sales-{year}.csv"


model = ChatOpenAI(model="gpt-4o-mini", base_url=serve(provider), api_key="local")
agent = create_agent(model, [export_sales], checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "u1"}}


async def reply(text):
    result = await agent.ainvoke({"messages": [HumanMessage(text)]}, config)
    return result["messages"][-1].content


async def main():
    first = asyncio.create_task(reply("Build the sales report."))
    await working.wait()
    first.cancel()
    await asyncio.wait([first])
    print(await reply("When do you open?"))


asyncio.run(main())
