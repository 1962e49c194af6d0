# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.7", "llama-index-workflows==2.8.3"]
# [tool.uv]
# exclude-newer = "2025-11-02T00:00:00Z"
# ///
from llama_index.core.agent import ReActAgent
from llama_index.core.llms import MockLLM
from llama_index.core.tools import FunctionTool


def in_stock(sku: str) -> int:
    """Units on the shelf."""
    return 4


agent = ReActAgent.from_tools([FunctionTool.from_defaults(in_stock)], llm=MockLLM())
print(type(agent).__name__)
