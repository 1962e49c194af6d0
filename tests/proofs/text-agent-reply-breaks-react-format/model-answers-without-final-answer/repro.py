# /// script
# requires-python = "==3.13.*"
# dependencies = [
#     "langchain==0.3.27",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain.agents import AgentExecutor, create_react_agent
from langchain_core.language_models import FakeListLLM
from langchain_core.prompts import PromptTemplate
from langchain_core.tools import tool


@tool
def find_order(number: int) -> str:
    """Look an order up."""
    return "shipped"


prompt = PromptTemplate.from_template("Tools: {tools} ({tool_names})\nQuestion: {input}\n{agent_scratchpad}")
agent = create_react_agent(FakeListLLM(responses=["Hello!", "Final Answer: Hello!"]), [find_order], prompt)
executor = AgentExecutor(agent=agent, tools=[find_order])
print(executor.invoke({"input": "Hi"}))
