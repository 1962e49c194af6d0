# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "aiosqlite==0.22.1",
#     "annotated-types==0.8.0",
#     "anyio==4.16.0",
#     "certifi==2026.10.19.post1",
#     "charset-normalizer==3.5.3",
#     "distro==1.9.0",
#     "h11==0.16.0",
#     "httpcore2==2.18.2",
#     "httpcore==1.0.9",
#     "httpx2==2.18.2",
#     "httpx==0.29.0",
#     "idna==3.22",
#     "jsonpatch==1.49",
#     "jsonpointer==3.13",
#     "langchain-core==1.9.6",
#     "langchain-protocol==0.0.22",
#     "langchain==1.7.1",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-prebuilt==1.2.0",
#     "langgraph-sdk==0.4.17",
#     "langgraph==1.3.6",
#     "langsmith==0.18.3",
#     "meteorjson==3.13.0",
#     "numpy==2.5.5",
#     "ormsgpack==1.13.1",
#     "packaging==26.4",
#     "pydantic-core==2.50.5",
#     "pydantic==2.14.4",
#     "pyyaml==6.0.5",
#     "requests-toolbelt==1.0.0",
#     "requests==2.34.2",
#     "sniffio==1.3.1",
#     "sqlite-vec==0.1.9",
#     "tenacity==9.2.1",
#     "truststore==0.10.5",
#     "typing-extensions==4.16.0",
#     "typing-inspection==0.4.5",
#     "urllib3==2.8.1",
#     "uuid-utils==1.3.0",
#     "websockets==17.4",
#     "xxhash==4.1.0",
#     "zstandard==0.26.0",
# ]
# ///
from collections.abc import Iterable
from typing import TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph


class State(TypedDict):
    pages: list[str]
    sizes: Iterable[int]


def measure(pages):
    for page in pages:
        get_stream_writer()({"progress": page})
        yield len(page)


def crawl(state: State):
    return {"sizes": measure(state["pages"])}


graph = StateGraph(State).add_node(crawl).add_edge(START, "crawl").compile()

result = graph.invoke({"pages": ["home", "pricing"]})
for size in result["sizes"]:
    print(size)
