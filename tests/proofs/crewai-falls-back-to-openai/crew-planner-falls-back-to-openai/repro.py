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
import json
import os

os.environ["CREWAI_DISABLE_TELEMETRY"] = "true"
os.environ["OTEL_SDK_DISABLED"] = "true"
os.environ["CREWAI_TRACING_ENABLED"] = "false"
os.environ["ANONYMIZED_TELEMETRY"] = "false"
os.environ["CREWAI_TESTING"] = "true"

os.environ.pop("OPENAI_API_KEY", None)
from crewai import Agent, BaseLLM, Crew, Task
from crewai.events.listeners.tracing.trace_batch_manager import TraceBatchManager

# This release uploads traces whatever its settings say.
TraceBatchManager._initialize_backend_batch = TraceBatchManager.finalize_batch = lambda *args, **kwargs: None


class LocalLLM(BaseLLM):
    def call(self, messages, *args, **kwargs):
        plan = {"list_of_plans_per_task": [{"task": "Research bees", "plan": "Read, then write."}]}
        answer = json.dumps(plan) if "Task Execution Planner" in str(messages) else "Bees are thriving."
        return f"Thought: I know this.\nFinal Answer: {answer}"

    def supports_function_calling(self):
        return False


llm = LocalLLM(model="local")
researcher = Agent(role="Researcher", goal="Report on bees", backstory="Careful.", llm=llm)
task = Task(description="Research bees", expected_output="One sentence", agent=researcher)
result = Crew(agents=[researcher], tasks=[task], planning=True).kickoff()
print(result.raw)
