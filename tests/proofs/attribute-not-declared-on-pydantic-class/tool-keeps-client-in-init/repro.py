# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "langchain==1.0.5",
#     "langchain-core==1.0.4",
#     "langchain-openai==1.0.2",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-prebuilt==1.0.2",
#     "openai==2.7.2",
#     "pydantic==2.12.4",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
from langchain_core.tools import BaseTool


class FindOrder(BaseTool):
    name: str = "find_order"
    description: str = "Look an order up."

    def __init__(self, orders):
        super().__init__()
        self.orders = orders

    def _run(self, number: int) -> str:
        return self.orders[number]


print(FindOrder({7: "shipped"}).invoke({"number": 7}))
