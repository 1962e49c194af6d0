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
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from stand_ins.chat_models import ScriptedModel


@tool
def deploy(service: str, config: str) -> str:
    """Deploy a service with the named settings file."""
    return f"{service} deployed with {config}"


model = ScriptedModel(
    responses=[
        AIMessage(
            "",
            tool_calls=[{"name": "deploy", "args": {"service": "api", "config": "staging.yaml"}, "id": "c1"}],
        ),
        AIMessage("Deployed."),
    ]
)
agent = create_agent(model, [deploy])
print(agent.invoke({"messages": [("user", "Put the api on staging.")]})["messages"][-1].content)
