"""PostgreSQL on the node, and its clients."""

import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster.kube import PATIENCE, Address, Cluster, Word, wait_for
from support.ports import free_port
from support.process import signal_program

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "--chdir=/"]

PGBOUNCER_CONFIG = """
[databases]
postgres = host={host} port={port}
[pgbouncer]
listen_addr = *
listen_port = 6432
unix_socket_dir =
auth_type = trust
auth_file = /etc/pgbouncer/userlist.txt
pool_mode = transaction
log_connections = 0
log_disconnections = 0
"""


def pgbouncer_files(database: Address) -> dict[str, str]:
    """The content of /etc/pgbouncer, for a PgBouncer in front of `running_postgres`."""
    config = PGBOUNCER_CONFIG.format(**database._asdict())
    return {"pgbouncer.ini": config, "userlist.txt": '"app" ""\n'}


def program(name: str) -> Path:
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))


def client(name: str, address: Address, *options: Word) -> list[Word]:
    """The command line of psql or pgbench."""
    return [
        program(name),
        *options,
        f"host={address.host} port={address.port} user=app dbname=postgres connect_timeout=15",
    ]


def query(cluster: Cluster, address: Address, sql: str) -> str:
    return cluster.run_on_node(*client("psql", address, "-XAtc", sql)).stdout.strip()


@contextmanager
def running_postgres(cluster: Cluster) -> Iterator[Address]:
    """A new database that trusts the user `app`, at an address that pods can reach."""
    host = cluster.node_address()
    address = Address(host, free_port())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        data = Path(folder, "data")
        initdb = (program("initdb"), "--no-sync", "--no-locale", "--username=app", data)
        cluster.run_on_node(*AS_NOBODY, *initdb)
        (data / "pg_hba.conf").write_text("host all app all trust\n")
        options = ("-D", data, "-h", host, "-p", str(address.port), "-k", "", "-F")
        command = (*AS_NOBODY, program("postgres"), *options)
        with cluster.spawn(*command, on_node=True, stderr=None) as server:
            ping = client("psql", address, "-Xc", "")
            wait_for("PostgreSQL", lambda: not cluster.run_on_node(*ping, check=False).returncode)
            try:
                yield address
            finally:
                signal_program(server, "postgres", signal.SIGINT)
                server.wait(PATIENCE)


class Session:
    """One connection, held by psql."""

    def __init__(self, psql: subprocess.Popen[str]) -> None:
        self._psql = psql

    def send(self, sql: str) -> str:
        """The one line that answers `sql`, or nothing if the connection is lost."""
        assert self._psql.stdout
        print(sql, file=self._psql.stdin, flush=True)
        return str(self._psql.stdout.readline()).strip()


@contextmanager
def session(cluster: Cluster, address: Address) -> Iterator[Session]:
    command = client("psql", address, "-XAt", "--set=ON_ERROR_STOP=1")
    with cluster.spawn(*command, on_node=True) as psql:
        opened = Session(psql)
        if opened.send("SELECT 1;") != "1":
            raise RuntimeError(f"cannot connect to {address}: {psql.communicate()[1]}")
        yield opened
