"""A stand-in for Envoy. It follows Envoy's documented behaviour, and proxies nothing.

Port 10000 echoes. On the admin port, 9901, /ready fails after a POST to /healthcheck/fail.
TERM ends it at once, with no drain.
"""

import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

failed = threading.Event()


class Admin(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(404 if self.path != "/ready" else 503 if failed.is_set() else 200)

    def do_POST(self):
        if self.path == "/healthcheck/fail":
            failed.set()
            print("envoy fails its health checks", flush=True)
        self.answer(200 if self.path == "/healthcheck/fail" else 404)

    def answer(self, status):
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(4096):
            self.request.sendall(data)


admin = ThreadingHTTPServer(("127.0.0.1", 9901), Admin)
listener = socketserver.ThreadingTCPServer(("127.0.0.1", 10000), Echo)
threading.Thread(target=admin.serve_forever).start()
print("envoy ready", flush=True)
listener.serve_forever()
