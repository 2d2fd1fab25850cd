"""Clients of the servers under test."""

import contextlib
import http.client
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from support.namespaces import LOOPBACK, Loopback


def echoes(client: socket.socket) -> bool:
    """Whether an echo server still answers on this connection."""
    with contextlib.suppress(ConnectionError):
        client.sendall(b"?")
        return client.recv(1) == b"?"
    return False


def get(port: int, path: str = "/", network: Loopback = LOOPBACK) -> int | None:
    """The status of a complete reply on a new connection, or None if there was none."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.sock = network.connect(port)
            connection.request("GET", path)
            response = connection.getresponse()
            response.read()
        except (ConnectionError, http.client.HTTPException):
            return None
        return response.status


class Arrivals:
    """Starts `request` every `period` seconds until closed, without waiting for earlier ones."""

    def __init__(self, request: Callable[[], object], period: float = 0.02):
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(64)
        self._started = [self._pool.submit(request)]
        self._pacer = threading.Thread(target=self._pace, args=(request, period))
        self._pacer.start()

    def _pace(self, request: Callable[[], object], period: float) -> None:
        while not self._stop.wait(period):
            self._started.append(self._pool.submit(request))

    def close(self) -> None:
        self._stop.set()
        self._pacer.join()
        self._pool.shutdown()

    def results(self) -> list[object]:
        """Stop, and return what each request returned."""
        self.close()
        return [request.result() for request in self._started]
