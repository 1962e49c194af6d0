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
import os

os.environ["LANGSMITH_TRACING"] = "false"

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.pydantic_v1 import BaseModel, Field


class Citation(BaseModel):
    title: str = Field(description="Title of the paper")
    year: int


model = FakeListChatModel(responses=['{"title": "Attention", "year": 2017}'])
chain = model | PydanticOutputParser(pydantic_object=Citation)
citation = chain.invoke("Which paper introduced transformers?")
print(citation)
