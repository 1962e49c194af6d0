# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
#     "pydantic-ai-slim[openai]==1.14.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///


from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel


class City(BaseModel):
    name: str
    country: str


model = TestModel(custom_output_args={"name": "London", "country": "UK"})
agent = Agent(model, result_type=City, system_prompt="Be precise.")
result = agent.run_sync("Where were the 2012 Olympics?")
print(result.data)
