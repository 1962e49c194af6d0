"""A model provider on loopback, for proofs whose crash needs a real HTTP client."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Request(dict):
    """A request's JSON body."""

    path: str


class Page(str):
    """A reply that is HTML."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *args):
        # A client that hangs up is part of many proofs, and must add no traceback to theirs.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*args)


def serve(answer, keep_alive=False):
    """Reply to each POST with answer(request), and return the server's address.

    A reply is a body, or a status and a body. A list or a text is sent as a stream of events.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"

        def log_message(self, *args):
            pass

        def do_POST(self):
            request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            request.path = self.path
            reply = answer(request)
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            kind, text = encoded(body)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def encoded(body):
    if isinstance(body, Page):
        return "text/html", body
    if isinstance(body, str):
        return "text/event-stream", body
    if isinstance(body, list):
        return "text/event-stream", "".join(map(event, body))
    return "application/json", json.dumps(body)


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
