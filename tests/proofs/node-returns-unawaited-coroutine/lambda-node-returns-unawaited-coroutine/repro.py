# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
import asyncio
import os
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph


class State(TypedDict):
    company: str
    summary: str


class Researcher:
    model = FakeListChatModel(responses=["Makes anvils."])

    async def run(self, state, tone):
        answer = await self.model.ainvoke(f"Describe {state['company']} in a {tone} way")
        return {"summary": answer.content}


researcher = Researcher()
builder = StateGraph(State)
builder.add_node("research", lambda state: researcher.run(state, tone="brief"))
builder.add_edge(START, "research")
result = asyncio.run(builder.compile().ainvoke({"company": "Acme"}))
print(result)
