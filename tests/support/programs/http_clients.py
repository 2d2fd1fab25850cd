"""HTTP clients that never retry: `http_clients.py HOST PORT KIND...`.

Prints "started" once each kind of client has had an answer, and goes on until standard input
ends. Then it lets the running requests finish and prints one JSON object for each request.
"""

import asyncio
import json
import re
import sys
import time

FAST_PER_SECOND = 50
SLOW_PER_SECOND = 5
KEEP_ALIVE_CLIENTS = 4
KEEP_ALIVE_PAUSE = 0.1
TIMEOUT = 15.0
PATHS = {"fast": "/", "slow": "/downloads/file", "keep-alive": "/"}

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Clients:
    def __init__(self, host: str, port: int, kinds: list[str]) -> None:
        self.address = (host, port)
        self.requests: list[dict[str, object]] = []
        self.stopping = False
        self._kinds = kinds
        self._unanswered = set(kinds)

    async def request(self, kind: str, connection: Connection | None = None) -> Connection | None:
        """Make one request and record it. Returns the connection if it may be used again."""
        start, error, reusable = time.monotonic(), None, False
        try:
            async with asyncio.timeout(TIMEOUT):
                connection = connection or await asyncio.open_connection(*self.address)
                reusable = await _exchange(connection, PATHS[kind], kind == "keep-alive")
        except (OSError, EOFError, ValueError) as failure:
            error = f"{type(failure).__name__}: {failure}"
        self.requests.append(
            {"kind": kind, "start": start, "end": time.monotonic(), "error": error}
        )
        if not error and kind in self._unanswered:
            self._unanswered.remove(kind)
            if not self._unanswered:
                print("started", flush=True)
        if connection and not reusable:
            connection[1].close()
        return connection if reusable else None

    async def arrive(self, kind: str, per_second: int) -> None:
        """New connections at a steady rate, however slowly the earlier ones are served."""
        async with asyncio.TaskGroup() as running:
            due = time.monotonic()
            while not self.stopping:
                running.create_task(self.request(kind))
                due += 1 / per_second
                await asyncio.sleep(due - time.monotonic())

    async def keep_alive(self) -> None:
        """One connection, until an answer says to close it or a request on it fails."""
        connection = None
        while not self.stopping:
            connection = await self.request("keep-alive", connection)
            await asyncio.sleep(KEEP_ALIVE_PAUSE)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as clients:
            for kind, per_second in (("fast", FAST_PER_SECOND), ("slow", SLOW_PER_SECOND)):
                if kind in self._kinds:
                    clients.create_task(self.arrive(kind, per_second))
            for _ in range(KEEP_ALIVE_CLIENTS if "keep-alive" in self._kinds else 0):
                clients.create_task(self.keep_alive())
            await asyncio.to_thread(sys.stdin.read)
            self.stopping = True


async def _exchange(connection: Connection, path: str, keep: bool) -> bool:
    """Send a GET and read the whole answer. Returns whether the server keeps the connection."""
    reader, writer = connection
    wish = "keep-alive" if keep else "close"
    writer.write(f"GET {path} HTTP/1.1\r\nHost: web\r\nConnection: {wish}\r\n\r\n".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    length = re.search(rb"content-length: (\d+)", head)
    if not head.startswith(b"http/1.1 200 ") or not length:
        raise ValueError(head.splitlines()[0].decode())
    await reader.readexactly(int(length[1]))
    return b"connection: close" not in head


if __name__ == "__main__":
    load = Clients(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
    asyncio.run(load.run())
    for request in load.requests:
        print(json.dumps(request))
