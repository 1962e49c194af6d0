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
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_openai import ChatOpenAI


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


url = serve("billing")
model = ChatOpenAI(model="gpt-4o-mini", base_url=url, api_key="local")
label = model.invoke("Classify: I was charged twice").content
print(label)
