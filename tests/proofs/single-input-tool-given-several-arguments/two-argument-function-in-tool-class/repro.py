# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.0",
#     "langchain-core==1.9.5",
#     "langgraph==1.3.5",
#     "langgraph-checkpoint==4.4.1",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
#
# [tool.uv]
# exclude-newer = "2026-12-20T00:00:00Z"
# ///
from langchain_core.tools import Tool


def convert(amount: float, currency: str) -> str:
    return f"{amount * 1.1} {currency}"


converter = Tool(name="convert", func=convert, description="Convert euros.")
print(converter.invoke({"amount": 5, "currency": "USD"}))
