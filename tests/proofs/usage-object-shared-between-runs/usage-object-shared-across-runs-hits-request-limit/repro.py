# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.9.0", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from pydantic_ai import Agent, RunUsage
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import completion
from stand_ins.server import serve

provider = OpenAIProvider(base_url=serve(lambda req: completion(req, "billing")), api_key="sk-local")
agent = Agent(OpenAIChatModel("gpt-4o", provider=provider), instructions="Name the team for this ticket.")
spent = RunUsage()

for number in range(55):
    result = agent.run_sync(f"Ticket {number}: I was charged twice.", usage=spent)
print(result.output, spent.total_tokens)
