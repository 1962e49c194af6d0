# /// script
# requires-python = "==3.13.*"
# dependencies = [
#     "langchain-core==0.2.5",
#     "langsmith==0.1.75",
#     "pydantic==1.10.14",
# ]
#
# [tool.uv]
# exclude-newer = "2024-10-20T00:00:00Z"
# ///
from langchain_core.language_models import FakeListChatModel

print(FakeListChatModel(responses=["Hello!"]).invoke("Hi"))
