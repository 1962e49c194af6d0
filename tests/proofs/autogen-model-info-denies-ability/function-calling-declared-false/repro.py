# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "autogen-agentchat==0.7.5",
#     "autogen-core==0.7.5",
#     "autogen-ext[openai]==0.7.5",
#     "httpx==0.28.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient


def order_status(number: int) -> str:
    return "shipped"


info = {
    "vision": False,
    "function_calling": False,
    "json_output": False,
    "structured_output": False,
    "family": "unknown",
}
client = OpenAIChatCompletionClient(model="qwen3", api_key="local", model_info=info)
print(AssistantAgent("support", client, tools=[order_status]).name)
