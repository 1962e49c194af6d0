# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "annotated-types==0.7.0",
#     "anyio==4.8.0",
#     "certifi==2025.1.31",
#     "charset-normalizer==3.4.1",
#     "distro==1.9.0",
#     "h11==0.14.0",
#     "httpcore==1.0.7",
#     "httpx==0.28.1",
#     "idna==3.10",
#     "jiter==0.8.2",
#     "jsonpatch==1.33",
#     "jsonpointer==3.0.0",
#     "langchain-core==0.3.33",
#     "langchain-openai==0.3.0",
#     "langsmith==0.3.4",
#     "openai==1.61.0",
#     "orjson==3.10.15",
#     "packaging==24.2",
#     "pydantic-core==2.27.2",
#     "pydantic==2.10.6",
#     "pyyaml==6.0.2",
#     "regex==2024.11.6",
#     "requests-toolbelt==1.0.0",
#     "requests==2.32.3",
#     "sniffio==1.3.1",
#     "tenacity==9.0.0",
#     "tiktoken==0.8.0",
#     "tqdm==4.67.1",
#     "typing-extensions==4.12.2",
#     "urllib3==2.3.0",
#     "zstandard==0.23.0",
# ]
# ///

from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from stand_ins.openai_api import serve_replies


class Route(BaseModel):
    """The team that should take the ticket."""

    team: str


url = serve_replies(("Route", '{"team": "billing"}'))
router = ChatOpenAI(model="gpt-4", base_url=url, api_key="local").with_structured_output(Route)
route = router.invoke("I was charged twice")
print(route.team)
