# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai-agents==0.4.2", "openai==2.6.1"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve

set_tracing_disabled(True)


def backend(req):
    if req.get("tools"):
        return completion(req, call=(req["tools"][0]["function"]["name"], {}))
    return completion(req, "I cannot change the invoice address; please write to accounts.")


model = OpenAIChatCompletionsModel("gpt-4o", AsyncOpenAI(base_url=serve(backend), api_key="sk-local"))
billing = Agent(name="billing", instructions="Handle payments. Send anything else to triage.", model=model)
triage = Agent(
    name="triage", instructions="Send questions on invoices to billing.", model=model, handoffs=[billing]
)
billing.handoffs.append(triage)

print(Runner.run_sync(triage, "Change the address on my invoice.").final_output)
