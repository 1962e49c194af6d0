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

from crewai import Agent, BaseLLM, Crew, Task
from crewai.events.listeners.tracing.trace_batch_manager import TraceBatchManager

# This release uploads traces whatever its settings say.
TraceBatchManager._initialize_backend_batch = TraceBatchManager.finalize_batch = lambda *args, **kwargs: None

os.environ["CREWAI_TESTING"] = "true"


class ScriptedLLM(BaseLLM):
    def call(self, messages, *args, **kwargs):
        return "Thought: I know this.\nFinal Answer: Bees are thriving."


researcher = Agent(
    role="{topic} researcher",
    goal="Report on {topic}",
    backstory="Careful.",
    llm=ScriptedLLM(model="scripted"),
)
task = Task(
    description="Research {topic}, given that the year is {current_year}.",
    expected_output="One sentence",
    agent=researcher,
)
crew = Crew(agents=[researcher], tasks=[task])
result = crew.kickoff(inputs={"topic": "bees"})
print(result.raw)
