"""One stop of one real server under one kind of traffic. It prints the result as a line of JSON.

matrix.py runs this many times side by side, each in a network namespace of its own.
"""

import argparse
import contextlib
import json
import random
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.folders import open_folder
from support.load import Load
from support.pod import Pod
from support.servers import Server, applications, php, postgres, web

WARM_UP = 2.0


@dataclass(frozen=True)
class Traffic:
    """Each client pauses for a random time between its requests, `pause` seconds on average."""

    title: str
    clients: int
    pause: float
    lag: float | None
    """When the balancer lets go. With None, each client stays until its connection is closed."""
    seconds: float = 0.02
    pooled: bool = False
    closes_pool: bool = False
    health_checks: bool = False


TRAFFIC = {
    "dense": Traffic("Dense new connections", 4, 0.08, lag=2),
    "silent": Traffic("A pool that falls silent", 4, 0.08, lag=2, pooled=True),
    "late": Traffic("A pool that lets go 8 s late", 4, 0.18, lag=8, pooled=True, closes_pool=True),
    "pinned": Traffic("Clients that never leave", 4, 0.3, lag=None, seconds=0.2, pooled=True),
    "sparse": Traffic("Sparse", 1, 1 / 0.7, lag=8),
    "checks": Traffic("Endless health checks", 4, 0.18, lag=2, health_checks=True),
}

SERVERS: dict[str, Callable[[Path, argparse.Namespace], Server]] = {
    "nginx": lambda folder, _: web.Nginx(folder),
    "Node": lambda folder, _: applications.Node(folder),
    "uvicorn": lambda folder, _: applications.Uvicorn(folder),
    "Tomcat": lambda folder, options: applications.Tomcat(folder, options.shared / "tomcat"),
    "gRPC": lambda folder, _: applications.Grpc(folder),
    "php-fpm": lambda folder, _: php.NginxAndPhp(folder, workers=4),
    "PgBouncer": lambda folder, options: postgres.PgBouncer(
        folder, "1.18", postgres.Upstream(str(options.shared), options.database_port)
    ),
}


def stop_once(options: argparse.Namespace, stack: contextlib.ExitStack) -> dict[str, object]:
    traffic = TRAFFIC[options.traffic]
    server = SERVERS[options.server](stack.enter_context(open_folder()), options)
    # Of these servers' official images, only nginx's sets STOPSIGNAL.
    stop_signal = signal.SIGQUIT if options.server == "nginx" else signal.SIGTERM
    guard = 10 if options.guard == "sleep" else options.guard
    pod = Pod(server.command, guard, ["--preset", options.preset], stop_signal)
    stack.callback(pod.close)
    server.wait_ready()
    print("ready", flush=True)

    load = Load(
        server.client,
        traffic.pause,
        clients=traffic.clients,
        pooled=traffic.pooled,
        seconds=traffic.seconds,
        at_random=random.Random(options.seed),
        pinned=traffic.lag is None,
    )
    stack.callback(load.close)
    if traffic.health_checks:
        stack.callback(Load(server.client, 1).close)
    time.sleep(WARM_UP)

    begun = pod.stop()
    if traffic.lag is not None:
        load.stop(at=begun + traffic.lag)
    if traffic.closes_pool:
        load.close()
    seconds = pod.wait()
    load.stop()
    return {"sent": len(load.results), "failed": load.failed, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=SERVERS)
    parser.add_argument("traffic", choices=TRAFFIC)
    parser.add_argument("guard", choices=["sleep", "wrapper", "hook"])
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", type=Path, required=True, help="has PostgreSQL's socket")
    parser.add_argument("--database-port", type=int, required=True)
    stack = contextlib.ExitStack()
    try:
        result = stop_once(parser.parse_args(), stack)
    finally:
        with contextlib.redirect_stdout(sys.stderr):  # Closing a pod prints its log.
            stack.close()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
