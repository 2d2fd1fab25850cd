"""A steady stream of jobs for the worker example, through a Redis on the node."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cluster.kube import PATIENCE, Address, Cluster, Object, wait_for
from support.ports import free_port


class Broker:
    """Made by `running_broker`."""

    def __init__(self, cluster: Cluster, address: Address) -> None:
        self.address = address
        self._cluster = cluster
        self._url = f"redis://{address.host}:{address.port}"

    @property
    def secret(self) -> Object:
        """The Secret that the worker example reads."""
        named = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "worker"}}
        return named | {"stringData": {"REDIS_URL": self._url}}

    def jobs_done(self) -> int | None:
        """None while Redis does not answer."""
        ask = self._cluster.run_on_node("redis-cli", "-u", self._url, "scard", "done", check=False)
        return None if ask.returncode else int(ask.stdout)

    def counters(self, key: str) -> Counter[str]:
        """The numbers in a hash."""
        reply = self._cluster.run_on_node("redis-cli", "-u", self._url, "hgetall", key)
        words = reply.stdout.split()
        return Counter(dict(zip(words[::2], map(int, words[1::2]), strict=True)))

    @contextmanager
    def no_job_lost(self) -> Iterator[None]:
        """Queue jobs for the length of the block, and fail unless each is finished in the end."""
        queued, stop = 0, threading.Event()
        with self._cluster.spawn("redis-cli", "-u", self._url, on_node=True) as redis:

            def produce() -> None:
                nonlocal queued
                while not stop.wait(0.2):
                    job = json.dumps({"class": "Job", "args": [queued], "jid": str(queued)})
                    print(f"LPUSH queue:default '{job}'", file=redis.stdin, flush=True)
                    queued += 1

            producer = threading.Thread(target=produce)
            producer.start()
            try:
                yield
            finally:
                stop.set()
                producer.join()
            redis.communicate(timeout=PATIENCE)
        wait_for(f"all {queued} jobs to be done", lambda: self.jobs_done() == queued, 30)


@contextmanager
def running_broker(cluster: Cluster) -> Iterator[Broker]:
    address = Address(cluster.node_address(), free_port())
    options = ("--bind", address.host, "--port", str(address.port), "--protected-mode", "no")
    with cluster.spawn("redis-server", *options, "--save", "", on_node=True, stderr=None):
        broker = Broker(cluster, address)
        wait_for("Redis", lambda: broker.jobs_done() == 0)
        yield broker
