"""Network and PID namespaces, like a pod's and a container's.

Root makes them directly. Anyone else goes through a user namespace and keeps their own uid.
Both classes have `enter`, the words to put before a command to run it inside.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import psutil

from support.process import Command, Process
from support.programs import program
from support.waiting import PATIENCE, wait_until

IS_ROOT = os.geteuid() == 0

UNPRIVILEGED = (
    ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--inh-caps=-all"]
    if IS_ROOT
    else []
)
"""The words to put before a command to run it as a user with no capabilities."""

NEW_USER = [] if IS_ROOT else ["--user", "--map-current-user", "--keep-caps"]
_JOIN_USER = [] if IS_ROOT else ["--user", "--preserve-credentials"]
_DROP_KEPT_CAPS = "" if IS_ROOT else "setpriv --inh-caps=-all --ambient-caps=-all"

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_OUR_NETWORK = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)
_machines_network = os.open(_OUR_NETWORK, os.O_RDONLY)


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def _returning_to_this_network() -> Iterator[None]:
    with open(_OUR_NETWORK) as network:
        try:
            yield
        finally:
            _check(_libc.setns(network.fileno(), _CLONE_NEWNET))


@contextlib.contextmanager
def own_network() -> Iterator[None]:
    """Moves this thread into a new network namespace that has only a loopback interface.

    The threads and processes that it starts meanwhile are there too. This needs root.
    """
    with _returning_to_this_network():
        _check(_libc.unshare(_CLONE_NEWNET))
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        yield


@contextlib.contextmanager
def machines_network() -> Iterator[None]:
    """Leaves `own_network` for a while, to install something."""
    if os.path.samestat(os.fstat(_machines_network), os.stat(_OUR_NETWORK)):
        yield
        return
    with _returning_to_this_network():
        _check(_libc.setns(_machines_network, _CLONE_NEWNET))
        yield


class Loopback:
    """The loopback interface of the network namespace that this thread is in."""

    enter: tuple[object, ...] = ()

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        return socket.socket(family)

    def connect(
        self, port: int, host: str = "127.0.0.1", source: str | None = None
    ) -> socket.socket:
        client = self.new_socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        try:
            client.settimeout(PATIENCE)
            if source:
                client.bind((source, 0))
            client.connect((host, port))
        except OSError:
            client.close()
            raise
        return client

    def listen(self, port: int = 0, host: str = "127.0.0.1") -> socket.socket:
        listener = self.new_socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(1024)
        return listener

    def accepts(self, port: int, source: str | None = None) -> bool:
        try:
            self.connect(port, source=source).close()
        except ConnectionError:
            return False
        return True

    def wait_for_port(self, port: int) -> None:
        wait_until(lambda: self.accepts(port), f"a listener on port {port}")


LOOPBACK = Loopback()


class Network(Loopback):
    """A network namespace with only a loopback interface, and sockets that belong to it.

    `setup` is shell text that runs inside with the capabilities to configure it.
    """

    def __init__(self, setup: str = ""):
        self._channel, theirs = socket.socketpair()
        self._lock = threading.Lock()
        script = f'ip link set lo up\n{setup}\nexec "$@"'
        unshare = ["unshare", *NEW_USER, "--net", "sh", "-ec", script, "-"]
        with theirs:
            self._holder = Process([*unshare, *program("socket_maker")], stdin=theirs)
        self._holder.wait_for_line("ready")
        self.enter = ("nsenter", f"--target={self._holder.pid}", *_JOIN_USER, "--net")

    def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        with self._lock:
            self._channel.sendall(bytes([family]))
            _, (descriptor,), _, _ = socket.recv_fds(self._channel, 1, 1)
        os.set_inheritable(descriptor, False)
        return socket.socket(fileno=descriptor)

    def close(self) -> None:
        self._channel.close()
        self._holder.close()


class Container(Process):
    """Runs `command` as PID 1 of new PID and mount namespaces, with its own /proc and /dev/shm.

    `pid` and `signal` mean that PID 1, seen from outside as a container runtime sees it.
    `setup` is shell text that runs first, with the capabilities to mount.
    """

    def __init__(
        self,
        command: Command,
        env: Mapping[str, object] | None = None,
        network: Loopback = LOOPBACK,
        setup: str = "",
        **popen: Any,
    ):
        script = f'mount -n -t tmpfs shm /dev/shm\n{setup}\nexec {_DROP_KEPT_CAPS} "$@"'
        unshare = ["unshare", *NEW_USER, "--pid", "--kill-child", "--mount-proc"]
        super().__init__(
            [*network.enter, *unshare, "sh", "-ec", script, "-", *command], env, **popen
        )
        self._network = network
        self._init: int | None = None

    @property
    def pid(self) -> int:
        if self._init is None:
            self._init = wait_until(self._find_init, "the container's PID 1")
        return self._init

    def _find_init(self) -> int | None:
        assert self.running, f"already gone: {self}"
        children = psutil.Process(self.popen.pid).children()
        return children[0].pid if children else None

    @property
    def enter(self) -> tuple[object, ...]:
        """Like `kubectl exec`. Wait for a sign of life from PID 1 first: it mounts /proc."""
        target = f"--target={self.pid}"
        return (*self._network.enter, "nsenter", target, *_JOIN_USER, "--pid", "--mount")
