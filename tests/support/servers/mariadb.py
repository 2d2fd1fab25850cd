"""MariaDB. Its work in flight is a session that still has a query to make."""

import contextlib
from pathlib import Path

import pymysql

from support.namespaces import IS_ROOT
from support.servers import Server
from support.waiting import wait_until


class Session:
    def __init__(self, port: int):
        self._connection = pymysql.connect(host="127.0.0.1", port=port, user="root")

    def request(self, seconds: float = 0) -> bool:
        with contextlib.suppress(pymysql.Error), self._connection.cursor() as cursor:
            cursor.execute("select sleep(%s)", [seconds])
            return bool(cursor.fetchone() == (0,))
        return False

    def is_connected(self) -> bool:
        return bool(self._connection.open)

    def finish(self) -> bool:
        with contextlib.closing(self):
            return self.request()

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()


class MariaDb(Server):
    """With no grant tables and no InnoDB, it starts on an empty folder and in little time."""

    def __init__(self, folder: Path):
        super().__init__()
        (folder / "data").mkdir()
        files = [f"--datadir={folder}/data", f"--socket={folder}/mariadb.sock"]
        address = ["--bind-address=127.0.0.1", f"--port={self.port}"]
        lean = ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"]
        user = ["--user=root"] if IS_ROOT else []
        self.command = ["mariadbd", "--no-defaults", *files, *address, *lean, *user]

    def wait_ready(self) -> None:
        def answers() -> bool:
            with contextlib.suppress(pymysql.OperationalError):
                return self.begin().finish()
            return False

        wait_until(answers, f"a login on port {self.port}")

    def begin(self) -> Session:
        return Session(self.port)

    def client(self) -> Session:
        return Session(self.port)
