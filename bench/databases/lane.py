"""A rolling restart of two servers behind one address, under pools that never leave.

It runs in a network namespace of its own, and prints one line of JSON for each stop.

Each program in pools/ takes PROTOCOL HOST PORT SECURITY CLIENTS PAUSE. Each of its clients inserts
a row, thinks for 0.2 to 0.6 s, inserts another, commits, and pauses for a quarter of PAUSE to PAUSE
seconds. It never retries. It prints the pool's name, a tab, and what became of the transaction:

- `committed`;
- `refused`: the pool had no connection to give;
- `stale`: the first insert failed, or the BEGIN before it, which is safe to retry;
- `aborted`: it failed after that.
"""

import contextlib
import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from support.certificates import Authority, Identity
from support.folders import open_folder
from support.pod import Pod
from support.process import Command, Process
from support.servers import Server
from support.servers.mariadb import MariaDb
from support.servers.mysql import MySql, MySqlFamily
from support.servers.postgres import PgBouncer, Postgres, SqlClient, SqlServer
from support.waiting import wait_until

SERVERS = ["PostgreSQL", "PgBouncer 1.18", "PgBouncer 1.24", "MySQL", "MariaDB"]
WAYS = ["sleep", "zero", "ebbtide"]
POOLS = ["HikariCP", "HikariCP, always checking", "node-pg or mysql2", "SQLAlchemy with pre-ping"]
CLIENTS_IN_A_POOL = 4
SLEEP, DEADLINE, ROUTING_LAG = 10, 20, 2
SERVICE, SERVICE_PORT = "127.0.0.100", 5000
PROGRAMS = Path(__file__).with_name("pools")
JARS = ["HikariCP", "mariadb-java-client", "postgresql", "slf4j-api", "slf4j-nop"]
CLASS_PATH = ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)


@dataclass(frozen=True)
class Lane:
    server: str
    way: str
    tls: bool
    stops: int
    pause: float
    only_replica: bool
    classes: str  # the folder with Hikari.class


@dataclass(frozen=True)
class Stop:
    seconds: float
    outcomes: dict[str, dict[str, int]]  # by pool
    verdict: str | None


def node_and_drivers() -> list[str]:
    return subprocess.check_output([PROGRAMS / "install-node-drivers"], text=True).splitlines()


class Pools:
    def __init__(self, lane: Lane, protocol: str, stack: contextlib.ExitStack):
        node, drivers = node_and_drivers()
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp"]
        commands: list[Command] = [
            [*java, f"{CLASS_PATH}:{lane.classes}", "Hikari"],
            [node, PROGRAMS / "node_pool.js"],
            [sys.executable, PROGRAMS / "alchemy_pool.py"],
        ]
        security = "tls" if lane.tls else "plain"
        arguments = [protocol, SERVICE, SERVICE_PORT, security, CLIENTS_IN_A_POOL, lane.pause]
        self.processes = [
            stack.enter_context(Process([*command, *arguments], {"NODE_PATH": drivers}))
            for command in commands
        ]

    def outcomes(self, since: float) -> dict[str, dict[str, int]]:
        counts: dict[str, Counter[str]] = {pool: Counter() for pool in POOLS}
        for process in self.processes:
            for line in process.lines:
                if line.stream == "stdout" and line.seen_at >= since:
                    pool, outcome = line.text.rstrip().split("\t")
                    counts[pool][outcome] += 1
        return {pool: dict(count) for pool, count in counts.items()}

    def wait_until_well(self) -> None:
        """Wait until every pool has committed enough to have used all its connections."""
        since = time.monotonic()

        def are_well() -> bool:
            time.sleep(0.2)
            counts = self.outcomes(since).values()
            return all(count.get("committed", 0) >= 3 * CLIENTS_IN_A_POOL for count in counts)

        wait_until(are_well, "every pool to commit", timeout=180)


def route_to(server: Server) -> None:
    """As with a Service, connections that are open already stay where they are."""
    rules = f"""flush ruleset
    table ip service {{
        chain output {{
            type nat hook output priority -100
            ip daddr {SERVICE} tcp dport {SERVICE_PORT} dnat to 127.0.0.1:{server.port}
        }}
    }}"""
    subprocess.run(["/usr/sbin/nft", "-f", "-"], input=rules, text=True, check=True)


def make_server(name: str, folder: Path, tls: Identity | None, upstream: Postgres | None) -> Server:
    if upstream:
        return PgBouncer(folder, name.split()[1], upstream, tls)
    if name == "PostgreSQL":
        return Postgres(folder, tls)
    return MySql(folder, tls) if name == "MySQL" else MariaDb(folder, tls)


def wait_for_table(server: Server) -> None:
    server.wait_ready()
    if isinstance(server, SqlServer):
        with contextlib.closing(SqlClient(server.port)) as client:
            assert client.execute("create schema if not exists shop")
            assert client.execute("create table if not exists shop.orders (n int)")


def start_pod(server: Server, guard: str, neighbours: list[Server]) -> Pod:
    """Without ebbtide, the signal is the best that the server has."""
    best = signal.SIGINT if isinstance(server, SqlServer) else signal.SIGTERM
    options: list[object] = ["--preset=auto", *(["--pid=1"] if guard == "hook" else [])]
    # The other servers stand for other pods.
    options += [f"--ignore-port={other.port}" for other in neighbours if other is not server]
    if isinstance(server, MySqlFamily):
        options += ["--sql-client", server.sql_client()]
    pod = Pod(server.command, guard, options) if guard else Pod(server.command, 0, (), best)
    wait_for_table(server)
    return pod


def has_connections(server: Server) -> bool:
    listing = ["ss", "-Htn", "state", "established", f"sport = :{server.port}"]
    return bool(subprocess.check_output(listing))


def stop_pod(lane: Lane, pod: Pod, server: Server) -> float:
    """Returns how many seconds it took."""
    begun = time.monotonic()
    if lane.way != "ebbtide":
        time.sleep(SLEEP)
    while lane.way == "zero" and time.monotonic() < begun + DEADLINE and has_connections(server):
        time.sleep(0.5)
    seconds = pod.stop() - begun + pod.wait()
    assert pod.container.wait() == 0, pod.container
    return seconds


def run(lane: Lane, stack: contextlib.ExitStack) -> None:
    def new_folder() -> Path:
        return stack.enter_context(open_folder())

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    tls = Authority(new_folder()).issue(SERVICE, use_rsa=True) if lane.tls else None
    upstream = Postgres(new_folder()) if lane.server.startswith("PgBouncer") else None
    if upstream:
        stack.enter_context(Process(upstream.command))
    servers = [make_server(lane.server, new_folder(), tls, upstream) for _ in range(2)]
    neighbours = [*servers, *([upstream] if upstream else [])]
    guards = ["wrapper", "hook"] if lane.way == "ebbtide" else ["", ""]

    def start(index: int) -> Pod:
        pod = start_pod(servers[index], guards[index], neighbours)
        return stack.enter_context(contextlib.closing(pod))

    pod = start(0)
    route_to(servers[0])
    pools = Pools(lane, "postgres" if isinstance(servers[0], SqlServer) else "mysql", stack)
    stack.callback(print, *pools.processes, file=sys.stderr)
    pools.wait_until_well()
    print("ready", flush=True)
    for number in range(lane.stops):
        old, new = number % 2, 1 - number % 2
        replacement = start(new)
        begun = time.monotonic()
        if not lane.only_replica:
            threading.Timer(ROUTING_LAG, route_to, [servers[new]]).start()
        seconds = stop_pod(lane, pod, servers[old])
        route_to(servers[new])
        pools.wait_until_well()
        # A hook dies with its container, mostly before it has logged a summary.
        verdict = pod.summary["verdict"] if guards[old] == "wrapper" else None
        print(json.dumps(asdict(Stop(seconds, pools.outcomes(begun), verdict))), flush=True)
        pod = replacement


if __name__ == "__main__":
    with contextlib.ExitStack() as resources:
        run(Lane(**json.loads(sys.argv[1])), resources)
