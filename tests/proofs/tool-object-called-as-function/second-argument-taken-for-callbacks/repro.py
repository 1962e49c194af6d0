# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "anthropic==0.72.1",
#     "langchain-anthropic==0.3.22",
#     "langchain-core==0.3.79",
#     "langgraph==0.6.11",
#     "langgraph-prebuilt==0.6.5",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain_core.tools import tool


@tool
def translate(text: str, language: str) -> str:
    """Translate a text."""
    return f"{text} in {language}"


print(translate("Hello", "German"))
