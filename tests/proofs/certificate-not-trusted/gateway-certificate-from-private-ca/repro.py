# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "httpx==0.28.1",
#     "openai==2.7.2",
#     "trustme==1.2.1",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import json
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import trustme
from openai import OpenAI


class Gateway(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"choices": [{"message": {"role": "assistant", "content": "Hello."}}]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


authority = trustme.CA()
authority.cert_pem.write_to_path("company.pem")
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
authority.issue_cert("127.0.0.1").configure_cert(tls)
server = HTTPServer(("127.0.0.1", 0), Gateway)
server.socket = tls.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()

os.environ["REQUESTS_CA_BUNDLE"] = "company.pem"
client = OpenAI(base_url=f"https://127.0.0.1:{server.server_port}/v1", api_key="local")
response = client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
print(response.choices[0].message.content)
