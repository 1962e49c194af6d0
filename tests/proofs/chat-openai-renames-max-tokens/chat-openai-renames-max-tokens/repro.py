# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "deepagents==0.3.6",
#     "langchain==1.2.6",
#     "langchain-anthropic==1.3.1",
#     "langchain-core==1.2.7",
#     "langchain-mcp-adapters==0.2.1",
#     "langchain-openai==1.1.7",
#     "langgraph==1.0.6",
#     "langgraph-prebuilt==1.0.6",
#     "mcp==1.25.0",
# ]
# [tool.uv]
# exclude-newer = "2026-01-20T00:00:00Z"
# ///

from langchain_openai import ChatOpenAI
from stand_ins.openai_api import completion
from stand_ins.server import serve


def mistral(request):
    extra = request.keys() - {"model", "messages", "stream", "temperature", "max_tokens", "tools"}
    if extra:
        detail = [
            {
                "type": "extra_forbidden",
                "loc": ["body", key],
                "msg": "Extra inputs are not permitted",
                "input": request[key],
            }
            for key in sorted(extra)
        ]
        return 422, {
            "object": "error",
            "message": {"detail": detail},
            "type": "invalid_request_error",
            "param": None,
            "code": None,
        }
    return completion(request, "We open at nine.")


model = ChatOpenAI(model="mistral-small-latest", base_url=serve(mistral), api_key="local", max_tokens=800)
print(model.invoke("When do you open?").content)
