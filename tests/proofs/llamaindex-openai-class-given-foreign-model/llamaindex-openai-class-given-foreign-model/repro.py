# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "llama-index-core==0.14.8",
#     "llama-index-embeddings-openai==0.5.1",
#     "llama-index-llms-openai==0.6.8",
#     "llama-index-workflows==2.11.1",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///


import httpx
from llama_index.core.llms import ChatMessage
from llama_index.llms.openai import OpenAI
from stand_ins.openai_transport import reply


def provider(request):
    return reply("Hello!")


http = httpx.Client(transport=httpx.MockTransport(provider))
llm = OpenAI(model="deepseek-chat", api_base="http://127.0.0.1/v1", api_key="local", http_client=http)
response = llm.chat([ChatMessage(role="user", content="Hi")])
print(response.message.content)
