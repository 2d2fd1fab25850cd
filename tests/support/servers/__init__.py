"""Real servers from Debian, configured in a folder and on a free loopback port.

Nothing here starts a server: a test runs its `command`, bare or under ebbtide.
"""

from typing import Protocol

from support.namespaces import LOOPBACK
from support.ports import free_port


class Work(Protocol):
    """A request or a transaction that stays in flight until the test finishes it."""

    def finish(self) -> bool:
        """Complete it and disconnect. Returns whether it succeeded."""

    def close(self) -> None: ...


class Server:
    command: list[object]

    def __init__(self) -> None:
        self.port = free_port()

    def accepts(self) -> bool:
        return LOOPBACK.accepts(self.port)

    def wait_ready(self) -> None:
        LOOPBACK.wait_for_port(self.port)

    def begin(self) -> Work:
        """Return once the server has taken up a piece of work."""
        raise NotImplementedError
