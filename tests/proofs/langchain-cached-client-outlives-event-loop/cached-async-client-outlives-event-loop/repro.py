# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0",
#     "anyio==4.9.0",
#     "certifi==2025.7.14",
#     "charset-normalizer==3.4.2",
#     "distro==1.9.0",
#     "h11==0.16.0",
#     "httpcore==1.0.9",
#     "httpx==0.28.1",
#     "idna==3.10",
#     "jiter==0.10.0",
#     "jsonpatch==1.33",
#     "jsonpointer==3.0.0",
#     "langchain-core==0.3.72",
#     "langchain-openai==0.3.28",
#     "langgraph-checkpoint==2.1.1",
#     "langgraph-prebuilt==0.6.2",
#     "langgraph-sdk==0.2.0",
#     "langgraph==0.6.2",
#     "langsmith==0.4.10",
#     "openai==1.98.0",
#     "orjson==3.11.1",
#     "ormsgpack==1.10.0",
#     "packaging==25.0",
#     "pydantic-core==2.33.2",
#     "pydantic==2.11.7",
#     "pyyaml==6.0.2",
#     "regex==2025.7.34",
#     "requests-toolbelt==1.0.0",
#     "requests==2.32.4",
#     "sniffio==1.3.1",
#     "tenacity==9.1.2",
#     "tiktoken==0.9.0",
#     "tqdm==4.67.1",
#     "typing-extensions==4.14.1",
#     "typing-inspection==0.4.1",
#     "urllib3==2.5.0",
#     "xxhash==3.5.0",
#     "zstandard==0.23.0",
# ]
# ///
import asyncio

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from stand_ins.openai_api import serve_replies

url = serve_replies("billing", "shipping")


async def classify(state: MessagesState):
    model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="local", max_retries=0)
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(classify).add_edge(START, "classify").compile()


def job(ticket):
    return asyncio.run(graph.ainvoke({"messages": [("user", ticket)]}))["messages"][-1].content


labels = [job(ticket) for ticket in ("Charged twice", "Parcel is late")]
print(labels)
