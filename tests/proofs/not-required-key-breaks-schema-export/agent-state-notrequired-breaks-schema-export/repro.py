# /// script
# requires-python = "==3.12.*"
# dependencies = [
#   "langchain==1.2.10",
#   "langgraph==1.0.10",
#   "langgraph-prebuilt==1.0.8",
#   "pydantic==2.12.5",
# ]
# [tool.uv]
# exclude-newer = "2026-03-10T00:00:00Z"
# ///
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.language_models import FakeListChatModel

agent = create_agent(FakeListChatModel(responses=["Done."]), middleware=[TodoListMiddleware()])

response_model = agent.get_output_schema()
print(response_model.model_json_schema()["title"])
