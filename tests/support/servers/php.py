"""php-fpm. Its work in flight is a script that runs until a file appears."""

import textwrap
from pathlib import Path

from support.namespaces import IS_ROOT
from support.process import Process
from support.servers import Server
from support.waiting import wait_until


class Script:
    def __init__(self, folder: Path, port: int):
        self._gate = folder / "finish"
        self._client = Process(
            ["cgi-fcgi", "-bind", "-connect", f"127.0.0.1:{port}"],
            {"SCRIPT_FILENAME": folder / "slow.php", "REQUEST_METHOD": "GET"},
        )
        wait_until((folder / "started").exists, "the PHP script to start")

    def finish(self) -> bool:
        self._gate.touch()
        self._client.wait()
        return self._client.stdout.endswith("finished")

    def close(self) -> None:
        self._client.close()


class PhpFpm(Server):
    """Debian's pool on TCP, as in the official image. `process_control_timeout` is left unset."""

    def __init__(self, folder: Path):
        super().__init__()
        self._folder = folder
        (folder / "slow.php").write_text(f"""<?php
            touch('{folder}/started');
            while (!file_exists('{folder}/finish')) usleep(20000);
            echo 'finished';
        """)
        config = folder / "php-fpm.conf"
        settings = f"""
            [global]
            error_log = {folder}/php-fpm.log
            [www]
            {"user = www-data" if IS_ROOT else ""}
            listen = 127.0.0.1:{self.port}
            pm = dynamic
            pm.max_children = 5
            pm.start_servers = 2
            pm.min_spare_servers = 1
            pm.max_spare_servers = 3
        """
        config.write_text(textwrap.dedent(settings))
        self.command = [max(Path("/usr/sbin").glob("php-fpm*")), "-n", "-F", "-y", config]

    def begin(self) -> Script:
        return Script(self._folder, self.port)
