# /// script
# requires-python = "==3.12.*"
# dependencies = ["pydantic-ai-slim[openai]==1.75.0", "openai==2.30.0"]
#
# [tool.uv]
# exclude-newer = "2026-04-10T00:00:00Z"
# ///

from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if req.get("tools") and req["messages"][-1]["role"] == "user":
        return completion(req, call=("find_offers", {"city": "Porto"}))
    return completion(req, "Two nights by the river for 180 EUR.")


model = OpenAIChatModel(
    "gpt-4o", provider=OpenAIProvider(base_url=serve(provider) + "/v1", api_key="sk-local")
)
offers = Agent(model, instructions="Suggest one offer that suits the guest.")
desk = Agent(model, instructions="You take hotel reservations.")


@desk.tool
async def find_offers(ctx: RunContext, city: str) -> str:
    """Ask the offers desk what is available."""
    result = await offers.run(f"Offers in {city}?", message_history=ctx.messages, usage=ctx.usage)
    return result.output


print(desk.run_sync("I would like a weekend in Porto.").output)
