# /// script
# requires-python = "==3.12.*"
# dependencies = ["llama-index-core==0.14.10", "llama-index-llms-openai-like==0.5.3", "openai==2.14.0"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from llama_index.core import get_response_synthesizer
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai_like import OpenAILike


def serve(answer):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header(
                "Content-Type", "text/event-stream" if isinstance(body, str) else "application/json"
            )
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def completion(req, text=None, call=None, **extra):
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [
            {"id": f"call_Qx{len(req['messages'])}", "type": "function", "function": function}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1767000000, "model": req["model"]}
    return 200, {**head, "choices": [choice], "usage": usage, **extra}


base_url = serve(lambda req: completion(req, "Within thirty days.")) + "/v1"
llm = OpenAILike(model="qwen3-32b", api_base=base_url, api_key="local", is_chat_model=True, max_tokens=4096)
nodes = [NodeWithScore(node=TextNode(text="Goods can be returned within thirty days."), score=0.9)]
print(get_response_synthesizer(llm=llm).synthesize("How long do I have to return an item?", nodes))
