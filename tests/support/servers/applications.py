"""Application servers. Each runs an application with the routes that apps/work.py describes."""

import contextlib
import http.client
import os
import select
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from support.namespaces import LOOPBACK
from support.servers import Client, Server, deploy
from support.waiting import PATIENCE, wait_until


class RouteClient:
    def get(self, route: str) -> bool:
        raise NotImplementedError

    def request(self, seconds: float = 0) -> bool:
        return self.get(f"/sleep/{round(seconds * 1000)}")

    def is_connected(self) -> bool:
        return False

    def close(self) -> None:
        raise NotImplementedError


class HttpClient(RouteClient):
    """Like a pool, it reconnects if the server has closed the connection while it was idle."""

    def __init__(self, port: int):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def is_connected(self) -> bool:
        sock = self._connection.sock
        return sock is not None and not select.select([sock], [], [], 0)[0]

    def get(self, route: str) -> bool:
        connection = self._connection
        if not self.is_connected():
            connection.close()
        try:
            connection.sock = connection.sock or LOOPBACK.connect(connection.port)
            connection.request("GET", route)
            response = connection.getresponse()
            return response.read().strip() == b"finished" and response.status == 200
        except (OSError, http.client.HTTPException):
            connection.close()
            return False

    def close(self) -> None:
        self._connection.close()


class HeldRequest:
    """A request for /hold, which the server is working on until `finish`."""

    def __init__(self, folder: Path, client: RouteClient):
        self._gate, self._client = folder / "finish", client
        self._thread = ThreadPoolExecutor(1)
        self._answered = self._thread.submit(client.get, "/hold")
        wait_until((folder / "started").exists, "the server to take up the request")

    def finish(self) -> bool:
        with contextlib.closing(self):
            self._gate.touch()
            return self._answered.result(PATIENCE)

    def close(self) -> None:
        self._gate.touch()
        self._thread.shutdown()
        self._client.close()


class Application(Server):
    make_client: Callable[[int], RouteClient] = HttpClient

    def __init__(self, folder: Path):
        super().__init__()
        self.folder = folder

    def wait_ready(self) -> None:
        # Several of these servers listen before they have set up their signal handlers.
        with contextlib.closing(self.client()) as client:
            wait_until(client.request, f"an answer on port {self.port}", 4 * PATIENCE)

    def begin(self) -> HeldRequest:
        return HeldRequest(self.folder, self.make_client(self.port))

    def client(self) -> Client:
        return self.make_client(self.port)


class Node(Application):
    """It has no signal handler."""

    def __init__(self, folder: Path):
        super().__init__(folder)
        self.command = [*deploy(folder, "server.js"), "node", "server.js", self.port]


class Gunicorn(Application):
    def __init__(self, folder: Path):
        super().__init__(folder)
        address = f"--bind=127.0.0.1:{self.port}"
        self.command = [*deploy(folder, "work.py"), "gunicorn", address, "work:wsgi"]


class Uvicorn(Application):
    def __init__(self, folder: Path):
        super().__init__(folder)
        options = ["--port", self.port, "--lifespan=off", "--no-access-log"]
        self.command = [*deploy(folder, "work.py"), "uvicorn", *options, "work:asgi"]


class Uwsgi(Application):
    def __init__(self, folder: Path):
        super().__init__(folder)
        options = ["--master", "--http-socket", f"127.0.0.1:{self.port}", "--disable-logging"]
        application = ["--plugin", "python3", "--module", "work:wsgi"]
        self.command = [*deploy(folder, "work.py"), "uwsgi", *options, *application]


class Puma(Application):
    def __init__(self, folder: Path):
        super().__init__(folder)
        options = ["--bind", f"tcp://127.0.0.1:{self.port}", "--environment", "production"]
        self.command = [*deploy(folder, "config.ru"), "puma", *options]


class Tomcat(Application):
    """Started by catalina.sh, as in the official image.

    Servers that are given the same `cache` folder compile their page only once.
    """

    def __init__(self, folder: Path, cache: Path | None = None):
        super().__init__(folder)
        work = f' workDir="{cache}"' if cache else ""
        root = folder / "webapps/ROOT"
        for path in (root, folder / "conf", folder / "temp"):
            path.mkdir(parents=True)
        deploy(root, "work.jsp")
        os.utime(root / "work.jsp", (1e9, 1e9))  # Tomcat compiles it again if this differs.
        (folder / "conf/server.xml").write_text(f"""
            <Server port="-1"><Service name="Catalina">
              <Connector address="127.0.0.1" port="{self.port}"/>
              <Engine name="Catalina" defaultHost="localhost">
                <Host name="localhost" appBase="webapps"{work}/>
              </Engine>
            </Service></Server>""")
        (folder / "conf/web.xml").write_text("""
            <web-app metadata-complete="true">
              <absolute-ordering/>
              <servlet>
                <servlet-name>jsp</servlet-name>
                <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
              </servlet>
              <servlet><servlet-name>work</servlet-name><jsp-file>/work.jsp</jsp-file></servlet>
              <servlet-mapping>
                <servlet-name>work</servlet-name><url-pattern>/</url-pattern>
              </servlet-mapping>
            </web-app>""")
        (folder / "conf/catalina.properties").write_text(
            "common.loader=${catalina.home}/lib/*.jar\n"
            "tomcat.util.scan.StandardJarScanFilter.jarsToSkip=*.jar\n"
        )
        lean = "-Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
        variables = [f"CATALINA_BASE={folder}", f"CATALINA_OPTS={lean}"]
        self.command = [*deploy(folder), *variables, "/usr/share/tomcat10/bin/catalina.sh", "run"]


class GrpcClient(RouteClient):
    def __init__(self, port: int):
        # An idle channel of this library reads only every 5 s, and those of Go and Java at once.
        os.environ["GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS"] = "10"
        import grpc  # It is slow to load, and starts threads.

        self._grpc, self._port = grpc, port
        self._channel: Any = None

    def _connect(self) -> Any:
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        options += [("grpc.enable_retries", 0), ("grpc.max_reconnect_backoff_ms", 200)]
        return self._grpc.insecure_channel(f"127.0.0.1:{self._port}", options)

    def is_connected(self) -> bool:
        if self._channel is None:
            return False
        # The public interface only offers a callback, from a thread that polls.
        state = self._channel._channel.check_connectivity_state(False)
        return bool(state == self._grpc.ChannelConnectivity.READY.value[0])

    def get(self, route: str) -> bool:
        self._channel = self._channel or self._connect()
        with contextlib.suppress(self._grpc.RpcError):
            if route.startswith("/stream/"):
                pieces = self._channel.unary_stream("/Test/Stream")(route.encode())
                return b"".join(pieces).strip() == b"finished"
            call = self._channel.unary_unary("/Test/Work")
            return bool(call(route.encode(), timeout=PATIENCE) == b"finished")
        return False

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel = None


class Grpc(Application):
    """It finishes its calls when it gets TERM."""

    make_client = GrpcClient

    def __init__(self, folder: Path):
        super().__init__(folder)
        in_folder = deploy(folder, "work.py", "grpc_server.py")
        self.command = [*in_folder, sys.executable, "grpc_server.py", self.port]
