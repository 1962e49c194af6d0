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
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver


def check(request):
    if request.get("response_format", {}).get("type") == "json_schema" and request["model"] in (
        "gpt-4",
        "gpt-3.5-turbo",
    ):
        return (
            "response_format",
            "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model.",
        )
    waiting = []
    for n, message in enumerate(request["messages"]):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return (
                    f"messages.[{n}].role",
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if waiting:
        return "messages", (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
            f"The following tool_call_ids did not have response messages: {', '.join(waiting)}"
        )


def serve(*replies):
    queue = list(replies)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if problem := check(request):
                status = 400
                body = {
                    "error": {
                        "message": problem[1],
                        "type": "invalid_request_error",
                        "param": problem[0],
                        "code": None,
                    }
                }
            else:
                status, reply = 200, queue.pop(0)
                message = {"role": "assistant", "content": reply}
                if isinstance(reply, tuple):
                    call = {
                        "id": f"call_{len(replies) - len(queue)}",
                        "type": "function",
                        "function": {"name": reply[0], "arguments": reply[1]},
                    }
                    message = {"role": "assistant", "content": None, "tool_calls": [call]}
                choice = {
                    "index": 0,
                    "message": message,
                    "finish_reason": "stop" if message["content"] else "tool_calls",
                }
                usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
                body = {
                    "id": f"chatcmpl-{len(queue)}",
                    "object": "chat.completion",
                    "created": 0,
                    "model": request["model"],
                    "choices": [choice],
                    "usage": usage,
                }
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


@tool
def stock_level(item: str) -> int:
    """Return the number of units in stock."""
    return {"kettle": 4, "toaster": 0}[item]


@wrap_model_call
def recent(request, handler):
    return handler(request.override(messages=request.messages[-5:]))


url = serve(("stock_level", '{"item": "kettle"}'), "We have 4.", "We open at nine.", "Goodbye!")
model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="local")
agent = create_agent(model, [stock_level], middleware=[recent], checkpointer=InMemorySaver())


def reply(text):
    result = agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": "u1"}})
    return result["messages"][-1].content


answers = [reply(text) for text in ("Any kettles?", "When do you open?", "Thanks")]
print(answers)
