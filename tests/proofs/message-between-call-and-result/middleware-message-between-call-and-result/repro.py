# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-anthropic==1.9.3",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "langgraph-checkpoint==4.4.2",
#     "langgraph-checkpoint-sqlite==3.1.2",
#     "langgraph-prebuilt==1.2.0",
#     "pydantic==2.14.4",
# ]
# [tool.uv]
# exclude-newer = "2026-12-24T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        waiting = []
        for m in messages:
            if m["role"] == "tool":
                waiting.remove(m["tool_call_id"])
            elif waiting:
                break
            else:
                waiting = [c["id"] for c in m.get("tool_calls", [])]
        if waiting:
            text = (
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                "'tool_call_id'. The following tool_call_ids did not have response messages: "
                + ", ".join(waiting)
            )
            return self.reply(
                400,
                {
                    "error": {
                        "message": text,
                        "type": "invalid_request_error",
                        "param": "messages",
                        "code": None,
                    }
                },
            )
        n = sum(m["role"] == "tool" for m in messages)
        message = {"role": "assistant", "content": "The build is still running."}
        if n < 3:
            call = {
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": "build_status", "arguments": '{"job": "api"}'},
            }
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if n < 3 else "stop"}
        self.reply(
            200,
            {
                "id": f"chatcmpl-{n}",
                "object": "chat.completion",
                "created": 1,
                "model": "gpt-4o-mini",
                "choices": [choice],
            },
        )

    def reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


server = HTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()


@tool
def build_status(job: str) -> str:
    """Return the status of a build job."""
    return "running"


class RepeatGuard(AgentMiddleware):
    def after_model(self, state, runtime):
        calls = [(c["name"], c["args"]) for m in state["messages"] for c in getattr(m, "tool_calls", [])]
        if (
            calls
            and calls.count(calls[-1]) == 3
            and state["messages"][-1].type == "ai"
            and state["messages"][-1].tool_calls
        ):
            return {"messages": [HumanMessage("You are repeating yourself. Answer with what you have.")]}


model = ChatOpenAI(model="gpt-4o-mini", api_key="test", base_url=f"http://127.0.0.1:{server.server_port}/v1")
agent = create_agent(model, [build_status], middleware=[RepeatGuard()])
print(agent.invoke({"messages": [("user", "Is the api build done?")]})["messages"][-1].content)
