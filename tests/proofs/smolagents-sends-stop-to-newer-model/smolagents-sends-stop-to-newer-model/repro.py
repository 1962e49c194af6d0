# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "smolagents==1.21.0",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import httpx
from smolagents import CodeAgent, OpenAIServerModel
from stand_ins.openai_transport import refuse


def provider(request):
    if "stop" in json.loads(request.content):
        return refuse(
            400,
            "Unsupported parameter: 'stop' is not supported with this model.",
            "stop",
            "unsupported_parameter",
        )
    message = {"role": "assistant", "content": "<code>final_answer(6 * 7)</code>"}
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
    return httpx.Response(
        200, json={"id": "c1", "choices": [{"index": 0, "message": message}], "usage": usage}
    )


model = OpenAIServerModel(
    "gpt-5-mini",
    api_base="http://127.0.0.1/v1",
    api_key="local",
    client_kwargs={"http_client": httpx.Client(transport=httpx.MockTransport(provider))},
)
answer = CodeAgent(tools=[], model=model).run("What is six times seven?")
print(answer)
