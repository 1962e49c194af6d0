# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "autogen-agentchat==0.7.5",
#     "pyautogen==0.10.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from autogen import ConversableAgent


def member(name, answer):
    return ConversableAgent(name, llm_config=False, human_input_mode="NEVER", default_auto_reply=answer)


writer = member("writer", "Here is a draft.")
critic = member("critic", "Looks good.")
result = writer.initiate_chat(critic, message="Please review", max_turns=1)
print(result.summary)
