# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "crewai==1.4.1",
#     "langchain-core==1.0.4",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os

os.environ["LANGSMITH_TRACING"] = "false"
os.environ["CREWAI_DISABLE_TELEMETRY"] = "true"
os.environ["OTEL_SDK_DISABLED"] = "true"
os.environ["CREWAI_TRACING_ENABLED"] = "false"
os.environ["ANONYMIZED_TELEMETRY"] = "false"

from crewai import LLM, Agent

llm = LLM(model="ollama/llama3.2", base_url="http://127.0.0.1", api_key="local")
researcher = Agent(role="Researcher", goal="Find facts about bees", backstory="Careful and brief.", llm=llm)
print(researcher.llm.model)
