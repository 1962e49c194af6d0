# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "boto3==1.40.70",
#     "litellm==1.79.3",
#     "openai==2.7.2",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        model = self.path.split("/")[2].replace("%3A", ":")
        status, answer = 200, {"output": {"message": {"role": "assistant", "content": [{"text": "Hello."}]}}}
        if not model.startswith("us."):
            message = (
                f"Invocation of model ID {model} with on-demand throughput isn't supported. Retry your "
                "request with the ID or ARN of an inference profile that contains this model."
            )
            status, answer = 400, {"__type": "ValidationException", "message": message}
        body = json.dumps(answer).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=server.serve_forever, daemon=True).start()

client = boto3.client(
    "bedrock-runtime",
    region_name="us-east-1",
    endpoint_url=f"http://127.0.0.1:{server.server_port}",
    aws_access_key_id="local",
    aws_secret_access_key="local",
)
print(
    client.converse(
        modelId="anthropic.claude-3-7-sonnet-20250219-v1:0",
        messages=[{"role": "user", "content": [{"text": "Hi"}]}],
    )
)
