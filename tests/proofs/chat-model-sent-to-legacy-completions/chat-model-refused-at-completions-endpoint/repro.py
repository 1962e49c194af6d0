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
    if req.path == "/v1/chat/completions":
        return completion(req, "Thirty days.")
    text = (
        "This is a chat model and not supported in the v1/completions endpoint. "
        "Did you mean to use v1/chat/completions?"
    )
    return 404, {"error": {"message": text, "type": "invalid_request_error", "param": "model", "code": None}}


llm = OpenAILike(
    model="gpt-4o",
    api_base=serve(provider) + "/v1",
    api_key="local",
    context_window=128000,
)
print(llm.chat([ChatMessage(role="user", content="How long is the return period?")]))
