# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import resource
import subprocess
import sys

from openai import OpenAI

PROVIDER = """
import json, os, sys, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"index": 0, "message": {"role": "assistant", "content": "Hello."}, "finish_reason": "stop"}
        data = json.dumps({"id": "c1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
os._exit(0)
"""
provider = subprocess.Popen(
    [sys.executable, "-c", PROVIDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)
BASE_URL = f"http://127.0.0.1:{provider.stdout.readline().strip()}/v1"
OpenAI(base_url=BASE_URL, api_key="sk-local").chat.completions.create(model="m", messages=[])
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))  # a small container


class Conversation:
    def __init__(self):
        self.client = OpenAI(base_url=BASE_URL, api_key="sk-local")

    def ask(self, text):
        reply = self.client.chat.completions.create(
            model="gpt-4o-mini", messages=[{"role": "user", "content": text}]
        )
        return reply.choices[0].message.content


def main():
    conversations = {user: Conversation() for user in range(32)}
    for conversation in conversations.values():
        conversation.ask("Hello?")
    print(len(conversations), "users served")


main()
