"""A real HAProxy in front of a Deployment's pods, which learns late that one is stopping."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cluster.history import History, Life
from cluster.kube import Address, Cluster, wait_for
from support.ports import free_port

CONFIG = """
global
    maxconn 2000
    nbthread 1
    stats socket {control} level admin
listen web
    bind {address.host}:{address.port}
    mode {mode}
    retries 0
    timeout connect 2s
    timeout client 1m
    timeout server 1m
    {reuse}
    server-template pod 64 127.0.0.1:8080 disabled pool-purge-delay 10m
"""


@dataclass(frozen=True)
class LateBalancer:
    """It never retries, and goes on using a pod for `lag` seconds after the pod's deletion.

    With `pools`, it sends every request over a pool of kept connections, which it leaves open after
    it has let go. Otherwise each connection of a client is a new one to a pod.
    """

    lag: float
    pools: bool

    @contextmanager
    def running(self, cluster: Cluster, history: History, app: str = "") -> Iterator[Address]:
        """In front of the pods with this label `app`, or of all."""
        address = Address("127.0.0.1", free_port())
        mode, reuse = ("http", "http-reuse always") if self.pools else ("tcp", "")
        with tempfile.TemporaryDirectory() as folder:
            control, config = Path(folder, "control"), Path(folder, "haproxy.cfg")
            config.write_text(
                CONFIG.format(control=control, address=address, mode=mode, reuse=reuse)
            )
            with cluster.spawn("haproxy", "-db", "-f", config, on_node=True):
                wait_for("HAProxy", control.exists)
                states: dict[int, str] = {}
                stop = threading.Event()

                def follow() -> None:
                    while not stop.wait(0.05):
                        self._update(history.of(app), control, states)

                self._update(history.of(app), control, states)
                follower = threading.Thread(target=follow)
                follower.start()
                try:
                    yield address
                finally:
                    stop.set()
                    follower.join()

    def wait_until_it_knows(self, history: History, app: str = "") -> None:
        """Wait until it has let go of every pod that has been deleted."""
        last = max(life.deleted_at or 0 for life in history.of(app))
        time.sleep(max(last + self.lag - time.monotonic(), 0))

    def _update(self, lives: list[Life], control: Path, states: dict[int, str]) -> None:
        """Tell HAProxy of each pod whose state is no longer the one in `states`."""
        for slot, life in enumerate(lives, 1):
            let_go = life.deleted_at is not None and time.monotonic() > life.deleted_at + self.lag
            state = "drain" if let_go else "ready"
            if life.ready_at is None or states.get(slot) == state:
                continue
            states[slot] = state
            server = f"set server web/pod{slot}"
            move = f"{server} addr {life.pod['status']['podIP']}; " if state == "ready" else ""
            with socket.socket(socket.AF_UNIX) as admin:
                admin.connect(str(control))
                admin.sendall(f"{move}{server} state {state}\n".encode())
                admin.makefile().read()
