# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "annotated-types==0.7.0",
#     "anyio==4.9.0",
#     "certifi==2025.1.31",
#     "charset-normalizer==3.4.1",
#     "distro==1.9.0",
#     "h11==0.14.0",
#     "httpcore==1.0.7",
#     "httpx==0.28.1",
#     "idna==3.10",
#     "jiter==0.9.0",
#     "jsonpatch==1.33",
#     "jsonpointer==3.0.0",
#     "langchain-core==0.3.0",
#     "langchain-openai==0.2.0",
#     "langsmith==0.1.147",
#     "openai==1.70.0",
#     "orjson==3.10.16",
#     "packaging==24.2",
#     "pydantic-core==2.33.0",
#     "pydantic==2.11.0",
#     "pyyaml==6.0.2",
#     "regex==2024.11.6",
#     "requests-toolbelt==1.0.0",
#     "requests==2.32.3",
#     "sniffio==1.3.1",
#     "tenacity==8.5.0",
#     "tiktoken==0.9.0",
#     "tqdm==4.67.1",
#     "typing-extensions==4.13.0",
#     "typing-inspection==0.4.0",
#     "urllib3==2.3.0",
# ]
# ///

from langchain_openai import ChatOpenAI
from stand_ins.openai_api import serve_replies

url = serve_replies("billing")
model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="local")
label = model.invoke("Classify: I was charged twice").content
print(label)
