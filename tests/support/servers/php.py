"""php-fpm, alone and behind nginx. It runs apps/work.php."""

import shlex
import textwrap
from pathlib import Path

from support.namespaces import IS_ROOT
from support.process import Process
from support.servers import deploy
from support.servers.applications import Application, RouteClient
from support.servers.web import Nginx


class FastCgiClient(RouteClient):
    """Makes a new connection for each request, as nginx does by default."""

    def __init__(self, script: Path, address: str):
        self._script, self._address = script, address

    def get(self, route: str) -> bool:
        request = {"SCRIPT_FILENAME": self._script, "REQUEST_METHOD": "GET", "REQUEST_URI": route}
        with Process(["cgi-fcgi", "-bind", "-connect", self._address], request) as client:
            client.wait()
            return client.stdout.endswith("finished")

    def close(self) -> None:
        pass


class PhpFpm(Application):
    """Debian's pool, with `process_control_timeout` left unset as in the official image.

    It listens on `address`, which is `port` or a unix socket.
    """

    def __init__(self, folder: Path, unix_socket: bool = False, workers: int = 2):
        super().__init__(folder)
        deploy(folder, "work.php")
        self.script = folder / "work.php"
        self.address = f"{folder}/php-fpm.sock" if unix_socket else f"127.0.0.1:{self.port}"
        self.make_client = lambda _: FastCgiClient(self.script, self.address)
        config = folder / "php-fpm.conf"
        settings = f"""
            [global]
            error_log = {folder}/php-fpm.log
            [www]
            {"user = www-data" if IS_ROOT else ""}
            listen = {self.address}
            listen.mode = 0666
            pm = static
            pm.max_children = {workers}
        """
        config.write_text(textwrap.dedent(settings))
        self.command = [max(Path("/usr/sbin").glob("php-fpm*")), "-n", "-F", "-y", config]


class NginxAndPhp(Application):
    """nginx in front of php-fpm on a unix socket.

    `command` starts both from one script. `nginx.command` and `php.command` start each alone.
    """

    def __init__(self, folder: Path, script: str = "{php} & {nginx}; true", workers: int = 2):
        super().__init__(folder)
        self.php = PhpFpm(folder, unix_socket=True, workers=workers)
        self.nginx = Nginx(
            folder,
            f"""fastcgi_pass unix:{self.php.address};
                fastcgi_param SCRIPT_FILENAME {self.php.script};
                fastcgi_param REQUEST_METHOD $request_method;
                fastcgi_param REQUEST_URI $request_uri;""",
        )
        self.port = self.nginx.port
        php, nginx = (shlex.join(map(str, each.command)) for each in (self.php, self.nginx))
        self.command = ["sh", "-c", script.format(php=php, nginx=nginx)]
