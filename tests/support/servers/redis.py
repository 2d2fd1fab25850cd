"""Redis. Its work in flight is an open MULTI."""

import contextlib
from pathlib import Path

from support.namespaces import LOOPBACK
from support.servers import Server, from_conda


class Multi:
    def __init__(self, port: int):
        with LOOPBACK.connect(port) as client:
            self._stream = client.makefile("rwb", buffering=0)
        self._stream.write(b"MULTI\r\nINCR orders\r\n")
        assert [self._stream.readline() for _ in range(2)] == [b"+OK\r\n", b"+QUEUED\r\n"]

    def finish(self) -> bool:
        with self._stream, contextlib.suppress(ConnectionError):
            self._stream.write(b"EXEC\r\n")
            return [self._stream.readline() for _ in range(2)] == [b"*1\r\n", b":1\r\n"]
        return False

    def close(self) -> None:
        self._stream.close()


class Redis(Server):
    def __init__(self, folder: Path):
        super().__init__()
        address = ["--bind", "127.0.0.1", "--port", self.port]
        self.command = ["redis-server", *address, "--dir", folder, "--save", ""]

    def begin(self) -> Multi:
        return Multi(self.port)


class Valkey(Redis):
    def __init__(self, folder: Path):
        super().__init__(folder)
        self.command[0] = from_conda("valkey-server=9.1.0", "valkey-server")
