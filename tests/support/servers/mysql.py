"""MySQL, and what MariaDB shares with it. Their work in flight is an open transaction."""

import contextlib
import shlex
from pathlib import Path

import pymysql

from support.certificates import Identity
from support.namespaces import IS_ROOT, LOOPBACK, Loopback
from support.process import Process
from support.servers import Server, from_conda
from support.waiting import wait_until


def mysql_programs() -> tuple[Path, Path]:
    """The server and its client."""
    return from_conda("mysql-server=9.6.0", "mysqld"), from_conda("mysql-client=9.6.0", "mysql")


class Session:
    """One connection, which commits each statement unless it is told to begin a transaction."""

    def __init__(self, connection: "pymysql.Connection[pymysql.cursors.Cursor]"):
        self._connection = connection

    def execute(self, statement: str) -> bool:
        with contextlib.suppress(pymysql.Error), self._connection.cursor() as cursor:
            cursor.execute(statement)
            return True
        return False

    def request(self, seconds: float = 0) -> bool:
        """An interrupted `sleep` is no error, but returns 1."""
        with contextlib.suppress(pymysql.Error), self._connection.cursor() as cursor:
            cursor.execute("select sleep(%s)", [seconds])
            return bool(cursor.fetchone() == (0,))
        return False

    def is_connected(self) -> bool:
        return bool(self._connection.open)

    def commit(self) -> bool:
        """Like `finish`, but stays connected, as a pool would."""
        return self.execute("insert into shop.orders values (2)") and self.execute("commit")

    def finish(self) -> bool:
        with contextlib.closing(self):
            return self.commit()

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()


class MySqlFamily(Server):
    """`root` has no password, and the table `shop.orders` exists once the server is ready."""

    client_program: object

    def __init__(self, folder: Path, tls: Identity | None, network: Loopback):
        super().__init__()
        self._network = network
        self.socket = folder / "sql.sock"
        self.options = [
            "--no-defaults",
            f"--datadir={folder}/data",
            # Temporary tables are named by the PID, which servers in containers have in common.
            f"--tmpdir={folder}",
            f"--socket={self.socket}",
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--innodb-buffer-pool-size=16M",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-use-native-aio=0",
            *(["--user=root"] if IS_ROOT else []),
        ]
        if tls:
            self.options += [f"--ssl-cert={tls.cert}", f"--ssl-key={tls.key}"]
            self.options += ["--require-secure-transport=ON"]

    def sql_client(self, *options: str) -> str:
        """A value for --sql-client."""
        words = [str(self.client_program), "--no-defaults", f"--socket={self.socket}"]
        return shlex.join([*words, "--user=root", *options])

    def wait_ready(self) -> None:
        def has_table() -> bool:
            with contextlib.suppress(pymysql.OperationalError):
                local = pymysql.connect(unix_socket=str(self.socket), user="root")
                with contextlib.closing(Session(local)) as session:
                    session.execute("create database if not exists shop")
                    return session.execute("create table if not exists shop.orders (n int)")
            return False

        wait_until(has_table, f"a login at {self.socket}", timeout=120)

    def client(self) -> Session:
        connection = pymysql.connect(user="root", autocommit=True, defer_connect=True)
        connection.connect(self._network.connect(self.port))
        return Session(connection)

    def begin(self) -> Session:
        session = self.client()
        assert session.execute("begin")
        assert session.execute("insert into shop.orders values (1)")
        return session


class MySql(MySqlFamily):
    """From conda-forge, since Debian has only MariaDB."""

    def __init__(self, folder: Path, tls: Identity | None = None, network: Loopback = LOOPBACK):
        super().__init__(folder, tls, network)
        server, self.client_program = mysql_programs()
        lean = ["--skip-log-bin", "--innodb-redo-log-capacity=8M", "--innodb-doublewrite=OFF"]
        with Process([server, *self.options, *lean, "--initialize-insecure"]) as process:
            assert process.wait(300) == 0, process
        self.command = [server, *self.options, *lean, "--mysqlx=OFF"]
