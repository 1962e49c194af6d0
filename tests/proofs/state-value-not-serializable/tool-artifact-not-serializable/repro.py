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

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from stand_ins.chat_models import ScriptedModel


class Hit:
    def __init__(self, title, score):
        self.title, self.score = title, score


@tool(response_format="content_and_artifact")
def search(query: str):
    """Search the handbook."""
    hits = [Hit("Opening hours", 0.9)]
    return hits[0].title, hits


call = {"name": "search", "args": {"query": "hours"}, "id": "call_1"}
model = ScriptedModel(responses=[AIMessage("", tool_calls=[call]), AIMessage("At nine.")])
agent = create_agent(model, [search], checkpointer=InMemorySaver())
result = agent.invoke({"messages": [("user", "When do you open?")]}, {"configurable": {"thread_id": "1"}})
print(result["messages"][-1].content)
