# /// script
# requires-python = "==3.14.*"
# dependencies = [
#     "langchain==0.3.27",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain.agents import AgentExecutor

print(AgentExecutor.__name__)
