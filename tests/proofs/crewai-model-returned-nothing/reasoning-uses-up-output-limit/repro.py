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

os.environ["CREWAI_DISABLE_TELEMETRY"] = "true"
os.environ["OTEL_SDK_DISABLED"] = "true"
os.environ["CREWAI_TRACING_ENABLED"] = "false"
os.environ["ANONYMIZED_TELEMETRY"] = "false"

from crewai import Agent, BaseLLM, Task

OUTPUT_LIMIT = 200


class ReasoningLLM(BaseLLM):
    def call(self, messages, *args, **kwargs):
        return "Final Answer: Bees are thriving." if OUTPUT_LIMIT > 1000 else ""


researcher = Agent(role="Researcher", goal="Report", backstory="Careful.", llm=ReasoningLLM(model="scripted"))
print(researcher.execute_task(Task(description="Research bees.", expected_output="One sentence")))
