"""HTTP servers. Their work in flight is a download that the client is slow to read."""

import contextlib
import http.client
import socket
from pathlib import Path

from support.namespaces import IS_ROOT, LOOPBACK
from support.ports import free_port
from support.servers import Server
from support.servers.applications import HttpClient
from support.waiting import wait_until

DOWNLOAD_BYTES = 24 << 20
"""Far more than socket buffers hold, so the server must outlive the pause."""


class Download:
    def __init__(self, port: int):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._connection.sock = LOOPBACK.connect(port)
        self._connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 << 10)
        self._connection.request("GET", "/large")
        self._response = self._connection.getresponse()
        assert self._response.status == 200

    def finish(self) -> bool:
        received = 0
        with contextlib.closing(self), contextlib.suppress(ConnectionError):
            while chunk := self._response.read(1 << 20):
                received += len(chunk)
        return received == DOWNLOAD_BYTES

    def close(self) -> None:
        self._response.close()
        self._connection.close()


class WebServer(Server):
    def __init__(self, folder: Path):
        super().__init__()
        with (folder / "large").open("wb") as large:
            large.truncate(DOWNLOAD_BYTES)

    def begin(self) -> Download:
        return Download(self.port)


class Nginx(WebServer):
    """Also serves `$connections_active` as JSON on /status, and stub_status on /stub.

    `backend` is the directives, such as `proxy_pass`, for the routes of apps/work.py.
    """

    def __init__(self, folder: Path, backend: str = "return 200 finished;"):
        super().__init__(folder)
        self.pidfile = folder / "nginx.pid"
        temporary = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        config = folder / "nginx.conf"
        config.write_text(f"""
            daemon off;
            pid {self.pidfile};
            events {{}}
            http {{
                access_log off;
                {" ".join(f"{kind}_temp_path {folder}/nginx-{kind};" for kind in temporary)}
                server {{
                    listen 127.0.0.1:{self.port};
                    root {folder};
                    location = /status {{ return 200 '{{"connections":$connections_active}}'; }}
                    location = /stub {{ stub_status; }}
                    location ~ ^/(sleep/|stream/|hold$) {{ {backend} }}
                }}
            }}
        """)
        self.command = ["nginx", "-e", "stderr", "-c", config]

    def client(self) -> HttpClient:
        return HttpClient(self.port)


class HAProxy(WebServer):
    """In master-worker mode, as in the official image, in front of the port `upstream`."""

    def __init__(self, folder: Path, upstream: int):
        super().__init__(folder)
        config = folder / "haproxy.cfg"
        config.write_text(f"""
            global
                maxconn 100
            listen web
                mode http
                bind 127.0.0.1:{self.port}
                timeout connect 1m
                timeout client 1m
                timeout server 1m
                server upstream 127.0.0.1:{upstream}\n""")
        self._master = free_port()
        self.command = ["haproxy", "-W", "-db", "-S", f"127.0.0.1:{self._master}", "-f", config]

    def wait_ready(self) -> None:
        # The workers listen before the master, which execs itself again, attends to signals.
        def master_answers() -> bool:
            with contextlib.suppress(ConnectionError), LOOPBACK.connect(self._master) as master:
                master.sendall(b"show proc\n")
                return bool(master.recv(4096))
            return False

        wait_until(master_answers, "HAProxy's master process")
        super().wait_ready()


class Apache(WebServer):
    def __init__(self, folder: Path, mpm: str):
        super().__init__(folder)
        modules = "/usr/lib/apache2/modules"
        config = folder / "httpd.conf"
        config.write_text(f"""
            LoadModule mpm_{mpm}_module {modules}/mod_mpm_{mpm}.so
            LoadModule authz_core_module {modules}/mod_authz_core.so
            {"User nobody" if IS_ROOT else ""}
            {"Group nogroup" if IS_ROOT else ""}
            ServerName localhost
            Listen 127.0.0.1:{self.port}
            PidFile {folder}/httpd.pid
            ErrorLog {folder}/httpd.log
            DocumentRoot {folder}
            StartServers 1
        """)
        self.command = ["apache2", "-d", folder, "-f", config, "-DFOREGROUND"]
