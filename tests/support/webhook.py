"""An HTTP server on the loopback interface that records the notifications that it accepts."""

import json
import threading
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.get_status(body)
        if status == HTTPStatus.OK:
            self.server.bodies.append(body)
        self.server.can_respond.wait()
        with suppress(ConnectionError):  # The client timed out.
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"ok")  # Slack's response.

    def log_message(self, *_):
        pass


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.address = f"json://{self.host}/SECRET-TOKEN"
        self.bodies = []
        self.get_status = lambda body: HTTPStatus.OK
        self.can_respond = threading.Event()
        self.can_respond.set()

    @property
    def payloads(self):
        return [json.loads(body) for body in self.bodies]

    @property
    def messages(self):
        return [payload["message"] for payload in self.payloads]


@contextmanager
def serve_webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.can_respond.set()
            server.shutdown()
