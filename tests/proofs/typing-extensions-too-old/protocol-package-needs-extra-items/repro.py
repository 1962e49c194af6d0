# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==1.3.3",
#     "typing-extensions==4.12.2",
# ]
#
# [tool.uv]
# exclude-newer = "2026-05-10T00:00:00Z"
# ///
from langchain_core.language_models import FakeListChatModel

print(FakeListChatModel(responses=["Hello!"]).invoke("Hi"))
