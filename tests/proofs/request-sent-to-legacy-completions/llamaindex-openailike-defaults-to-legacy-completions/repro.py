# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.8", "llama-index-llms-openai-like==0.5.3", "openai==2.7.2"]
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///

from llama_index.core.llms import ChatMessage
from llama_index.llms.openai_like import OpenAILike
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if req.path == "/api/v1/chat/completions":
        return completion(req, "Thirty days.")
    return 404, {"detail": "Not Found"}


llm = OpenAILike(
    model="llama-3.3-70b-instruct",
    api_base=serve(provider) + "/api/v1",
    api_key="local",
    context_window=128000,
)
print(llm.chat([ChatMessage(role="user", content="How long is the return period?")]))
