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

import httpx
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from stand_ins.openai_transport import reply


def provider(request):
    return reply('<think>\nThe customer mentions a charge.\n</think>\n\n{"queue": "billing"}')


class Triage(BaseModel):
    queue: str


parser = PydanticOutputParser(pydantic_object=Triage)
prompt = ChatPromptTemplate.from_template("Route this ticket: {ticket}\n{format}")
model = ChatOpenAI(
    model="qwen3-8b",
    base_url="http://127.0.0.1/v1",
    api_key="local",
    http_client=httpx.Client(transport=httpx.MockTransport(provider)),
)
chain = prompt | model | parser
result = chain.invoke({"ticket": "Charged twice", "format": parser.get_format_instructions()})
print(result)
