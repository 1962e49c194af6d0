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
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from stand_ins.openai_api import completion
from stand_ins.server import serve


class Answer(BaseModel):
    text: str


@tool
def order_status(number: int) -> str:
    """Look up one order."""
    return f"Order {number} has shipped."


url = serve(lambda request: completion(request, '{"text": "Which order?"}'))
model = ChatOpenAI(
    model="gpt-4o-mini", base_url=url, api_key="local", model_kwargs={"response_format": Answer}
)
agent = create_agent(model, [order_status])
print(agent.invoke({"messages": [("user", "Where is my order?")]})["messages"][-1].content)
