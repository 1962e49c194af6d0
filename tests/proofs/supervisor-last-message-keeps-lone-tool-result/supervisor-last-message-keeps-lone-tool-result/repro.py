# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain-core==0.3.60",
#     "langchain-openai==0.3.17",
#     "langgraph==0.4.5",
#     "langgraph-prebuilt==0.1.8",
#     "langgraph-supervisor==0.0.23",
# ]
# [tool.uv]
# exclude-newer = "2025-05-21T00:00:00Z"
# ///
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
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
    return f"http://127.0.0.1:{server.server_port}"


def completion(text=None, call=None):
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [
            {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return 200, {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 0,
        "model": "chat",
        "choices": [choice],
    }


def refusal(message, param, code=None):
    return 400, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}


def validate(messages):
    waiting = []
    for n, message in enumerate(messages):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return refusal(
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
                    f"messages.[{n}].role",
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = [call["id"] for call in message.get("tool_calls") or []]
    if waiting:
        return refusal(
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
            f"The following tool_call_ids did not have response messages: {', '.join(waiting)}",
            "messages",
        )


def provider(request):
    messages = request["messages"]
    if problem := validate(messages):
        return problem
    if messages[0]["content"] == "You price orders.":
        return (
            completion("42 euros.")
            if messages[-1]["content"] == "42"
            else completion(call=("quote", {"units": 6}))
        )
    return (
        completion(call=("transfer_to_pricing", {}))
        if len(messages) == 2
        else completion("That is 42 euros.")
    )


@tool(return_direct=True)
def quote(units: int) -> int:
    """Price a number of units."""
    return units * 7


model = ChatOpenAI(model="gpt-4o", base_url=serve(provider), api_key="local")
pricing = create_react_agent(model, [quote], name="pricing", prompt="You price orders.")
team = create_supervisor([pricing], model=model, prompt="You lead the desk.").compile()
print(team.invoke({"messages": [("user", "What do six cost?")]})["messages"][-1].content)
