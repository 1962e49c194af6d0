# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim==1.14.0", "openai==2.7.2"]
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///

from pydantic_ai import Agent, RunContext, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if not req.get("tools"):
        return completion(req, "No risks found.")
    done = sum(m["role"] == "tool" for m in req["messages"])
    return (
        completion(req, call=("review", {"contract": done + 1}))
        if done < 28
        else completion(req, "All 28 are fine.")
    )


model = OpenAIChatModel(
    "gpt-4o", provider=OpenAIProvider(base_url=serve(provider) + "/v1", api_key="sk-local")
)
lead, reviewer = Agent(model), Agent(model)
LIMITS = UsageLimits(request_limit=200)


@lead.tool
async def review(ctx: RunContext, contract: int) -> str:
    result = await reviewer.run(f"Review contract {contract}.", usage=ctx.usage)
    return result.output


print(lead.run_sync("Review contracts 1 to 28.", usage_limits=LIMITS).output)
