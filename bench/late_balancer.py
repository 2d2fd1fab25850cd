"""A real HAProxy in front of a Deployment's pods, which learns late that one is stopping."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster.history import History
from cluster.kube import Address, Cluster, wait_for

LAG = 15.0
ADDRESS = Address("127.0.0.1", 8000)
CONFIG = """
global
    maxconn 2000
    stats socket {socket} level admin
listen web
    bind {address.host}:{address.port}
    retries 0
    timeout connect 2s
    timeout client 1m
    timeout server 1m
    server-template pod 64 127.0.0.1:8080 disabled
"""


def _follow(history: History, control: Path, stop: threading.Event) -> None:
    states: dict[int, str] = {}
    while not stop.wait(0.05):
        for slot, life in enumerate(list(history.lives.values()), 1):
            known_to_stop = life.deleted_at is not None and time.monotonic() > life.deleted_at + LAG
            state = "drain" if known_to_stop else "ready"
            if life.ready_at is None or states.get(slot) == state:
                continue
            states[slot] = state
            server = f"set server web/pod{slot}"
            move = f"{server} addr {life.pod['status']['podIP']}; " if state == "ready" else ""
            with socket.socket(socket.AF_UNIX) as admin:
                admin.connect(str(control))
                admin.sendall(f"{move}{server} state {state}\n".encode())
                admin.makefile().read()


@contextmanager
def late_balancer(cluster: Cluster, history: History) -> Iterator[Address]:
    with tempfile.TemporaryDirectory() as folder:
        control, config = Path(folder, "control"), Path(folder, "haproxy.cfg")
        config.write_text(CONFIG.format(socket=control, address=ADDRESS))
        with cluster.spawn("haproxy", "-db", "-f", config, on_node=True):
            wait_for("HAProxy", control.exists)
            stop = threading.Event()
            follower = threading.Thread(target=_follow, args=(history, control, stop))
            follower.start()
            time.sleep(0.5)  # until it has told HAProxy of the first pods
            try:
                yield ADDRESS
            finally:
                stop.set()
                follower.join()
