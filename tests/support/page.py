"""A mock HTTP server whose reply a test changes as it goes."""

import contextlib
import json
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.namespaces import LOOPBACK
from support.waiting import wait_until

Reply = Callable[[BaseHTTPRequestHandler], None]


def text(body: str | bytes, status: int = 200, **headers: object) -> Reply:
    """A complete reply, unless `Content_Length` overrides the true length."""
    data = body.encode() if isinstance(body, str) else body

    def send(handler: BaseHTTPRequestHandler) -> None:
        handler.send_response(status)
        for name, value in ({"Content_Length": len(data)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return send


def connections(count: object) -> Reply:
    return text(json.dumps({"connections": count}))


def hang(handler: BaseHTTPRequestHandler) -> None:
    """Say nothing until the client gives up."""
    handler.rfile.read()
    handler.close_connection = True


def hang_up(handler: BaseHTTPRequestHandler) -> None:
    handler.close_connection = True


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Message
    tls_version: str | None
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Page"

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        version = self.connection.version() if self.server.tls else None
        reply = self.server.reply
        self.server.requests.append(Request(self.command, self.path, self.headers, version, body))
        reply(self)

    do_POST = do_PUT = do_GET

    def log_message(self, *_: object) -> None:
        pass


class Page(ThreadingHTTPServer):
    """Answers every path with `reply`, on `listener` (TCP or unix) or a free loopback port."""

    def __init__(
        self,
        reply: Reply,
        listener: socket.socket | None = None,
        tls: ssl.SSLContext | None = None,
    ):
        super().__init__(("", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener or LOOPBACK.listen()
        self.reply = reply
        self.tls = tls
        self.requests: list[Request] = []
        self.port = 80 if self.socket.family == socket.AF_UNIX else self.socket.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/status"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request: socket.socket, address: object) -> None:
        # Clients that hang up or fail the handshake are what the tests are about.
        with contextlib.suppress(OSError):
            if not self.tls:
                _Handler(request, address, self)
                return
            with self.tls.wrap_socket(request, True, do_handshake_on_connect=False) as secured:
                try:
                    secured.do_handshake()
                except ssl.SSLError:
                    _linger(secured)
                    raise
                _Handler(secured, address, self)

    def wait_for_polls(self, more: int = 1) -> None:
        """Wait until `more` requests have been given the current reply."""
        wanted = len(self.requests) + more
        wait_until(lambda: len(self.requests) >= wanted, f"{more} more request(s)")

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def _linger(connection: socket.socket) -> None:
    """Read until the client closes: closing with unread data would reset it before the alert."""
    while socket.socket.recv(connection, 4096):
        pass
