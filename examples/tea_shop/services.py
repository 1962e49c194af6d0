"""Stands in for an order service and a model. Like a real model, it answers oddly only once."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        price = 6 if "/chat" in self.server.heard else "six-ish"
        self.server.heard.append(self.path)
        lines = [{"item": "sencha", "price": 4}, {"item": "oolong", "price": price}]
        message = {"role": "assistant", "content": json.dumps({"for": "Ada Quill", "lines": lines})}
        answer = {"choices": [{"message": message, "finish_reason": "stop"}]}
        body = json.dumps(answer if self.path == "/chat" else {"id": 7}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def server(port):
    made = HTTPServer(("127.0.0.1", port), Handler)
    made.heard = []
    return made


if __name__ == "__main__":
    server(8765).serve_forever()
