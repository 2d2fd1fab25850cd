"""Traffic as servers really get it: pooled, sparse, late, and from clients that never leave."""

import contextlib
import random
import threading
import time
from collections.abc import Callable
from pathlib import Path

from support.ports import free_port
from support.servers import Client


class Load:
    """`clients` threads that each make a request, pause, and go on until they are told to stop.

    A pause is `pause` seconds, or with `at_random` that long on average. Unless `pooled`, each
    request has a connection of its own. A pool stays open after `stop`, until `close`. A
    `pinned` client leaves once it finds its connection closed, as it would for another pod.
    """

    def __init__(
        self,
        make_client: Callable[[], Client],
        pause: float,
        *,
        clients: int = 1,
        pooled: bool = False,
        seconds: float = 0,
        at_random: random.Random | None = None,
        pinned: bool = False,
    ):
        self.results: list[bool] = []
        self._stop = threading.Event()
        self._clients = [make_client() for _ in range(clients)]

        def keep_asking(client: Client, delay: float) -> None:
            has_asked = False
            while not self._stop.wait(delay):
                if pinned and has_asked and not client.is_connected():
                    return
                self.results.append(client.request(seconds))
                has_asked = True
                if not pooled:
                    client.close()
                delay = at_random.expovariate(1 / pause) if at_random else pause

        self._threads = [
            threading.Thread(target=keep_asking, args=(client, (pause + seconds) * i / clients))
            for i, client in enumerate(self._clients)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self, at: float = 0) -> None:
        """Stop asking at this time of the monotonic clock, and let running requests finish."""
        time.sleep(max(at - time.monotonic(), 0))
        self._stop.set()
        for thread in self._threads:
            thread.join()

    @property
    def failed(self) -> int:
        return self.results.count(False)

    def close(self) -> None:
        self.stop()
        with contextlib.ExitStack() as stack:
            for client in self._clients:
                stack.callback(client.close)


class Balancer:
    """A real HAProxy in front of the port `upstream`. It never retries.

    It keeps its connections to the server in a pool. With `resets`, it closes each client's
    connection with SO_LINGER 0.
    """

    def __init__(self, folder: Path, upstream: int, resets: bool = False):
        self.port = free_port()
        config = folder / "balancer.cfg"
        lines = [
            "global",
            "maxconn 100",
            "nbthread 1",
            "defaults",
            "mode http",
            "retries 0",
            *(f"timeout {what} 1m" for what in ("connect", "client", "server")),
            "frontend clients",
            f"bind 127.0.0.1:{self.port}",
            *(["option nolinger"] if resets else []),
            "default_backend pod",
            "backend pod",
            "http-reuse always",
            f"server pod 127.0.0.1:{upstream}",
        ]
        config.write_text("\n".join(lines) + "\n")
        self.command = ["haproxy", "-db", "-f", config]
