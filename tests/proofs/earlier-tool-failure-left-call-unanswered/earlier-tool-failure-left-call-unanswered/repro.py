# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "annotated-types==0.7.0",
#     "anyio==4.13.0",
#     "certifi==2026.5.20",
#     "charset-normalizer==3.4.7",
#     "distro==1.9.0",
#     "h11==0.16.0",
#     "httpcore==1.0.9",
#     "httpx==0.28.1",
#     "idna==3.15",
#     "jiter==0.15.0",
#     "jsonpatch==1.33",
#     "jsonpointer==3.1.1",
#     "langchain-core==1.4.0",
#     "langchain-openai==1.2.1",
#     "langchain-protocol==0.0.15",
#     "langchain==1.3.1",
#     "langgraph-checkpoint==4.1.0",
#     "langgraph-prebuilt==1.1.0",
#     "langgraph-sdk==0.3.14",
#     "langgraph==1.2.0",
#     "langsmith==0.8.5",
#     "openai==2.37.0",
#     "orjson==3.11.9",
#     "ormsgpack==1.12.2",
#     "packaging==26.2",
#     "pydantic-core==2.46.4",
#     "pydantic==2.13.4",
#     "pyyaml==6.0.3",
#     "regex==2026.5.9",
#     "requests-toolbelt==1.0.0",
#     "requests==2.34.2",
#     "sniffio==1.3.1",
#     "tenacity==9.1.4",
#     "tiktoken==0.13.0",
#     "tqdm==4.67.3",
#     "typing-extensions==4.15.0",
#     "typing-inspection==0.4.2",
#     "urllib3==2.7.0",
#     "uuid-utils==0.16.0",
#     "xxhash==3.7.0",
#     "zstandard==0.25.0",
# ]
# ///

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from stand_ins.openai_api import serve_replies


@tool
def stock_level(item: str) -> int:
    """Return the number of units in stock."""
    return {"kettle": 4, "toaster": 0}[item]


url = serve_replies(("stock_level", '{"item": "blender"}'), "We do not sell those.", "We open at nine.")
model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="local")
agent = create_agent(model, [stock_level], checkpointer=InMemorySaver())


def reply(text):
    try:
        result = agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": "u1"}})
    except LookupError:
        return "Sorry, please try again."
    return result["messages"][-1].content


answers = [reply(text) for text in ("Any blenders?", "When do you open?")]
print(answers)
