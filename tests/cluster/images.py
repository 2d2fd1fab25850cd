"""The images that stand in for those that the examples name."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from cluster.etcd import etcdctl
from cluster.kube import Cluster
from cluster.rootfs import Rootfs, new_image
from support.binary import VERSION, binary

SLOW_FILE_BYTES = 64 * 1024
"""Takes four seconds at the rate that examples/nginx/site.yaml allows."""

ENTRYPOINT = "/docker-entrypoint.sh"
ENTRYPOINT_RAN = "the image's entrypoint ran"
APPS = Path(__file__).with_name("apps")


def add_entrypoint(root: Rootfs) -> None:
    """Stands in for an official image's script, which prepares things and then runs the command."""
    root.add_script(ENTRYPOINT, f'echo "{ENTRYPOINT_RAN}"', 'exec "$@"')


def add_nginx(root: Rootfs) -> None:
    """nginx and its entrypoint, with the two files that http_clients.py asks for."""
    add_entrypoint(root)
    root.add_program("/usr/sbin/nginx")
    root.place("/usr/share/nginx/html/index.html").write_text("hello\n")
    root.place("/usr/share/nginx/html/downloads/file").write_bytes(bytes(SLOW_FILE_BYTES))


def add_gunicorn(root: Rootfs) -> None:
    root.add_program("/usr/bin/python3")
    root.add_folders(
        Path("/usr/lib", Path("/usr/bin/python3").resolve().name),
        *Path("/usr/lib/python3/dist-packages").glob("gunicorn*"),
        Path("/usr/lib/python3/dist-packages/pkg_resources"),
    )
    root.add_program("/usr/bin/gunicorn")
    add_entrypoint(root)


class Images:
    """Each property imports an image on first use and gives its name."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._node = cluster.node

    @cached_property
    def ebbtide(self) -> str:
        """The Dockerfile's image, as scripts/image built it; or the like of it for TEST_EBBTIDE."""
        name = f"ebbtide:{VERSION}"
        if not os.environ.get("TEST_EBBTIDE"):
            self._node.load(binary().with_name("image.tar"))
            return name
        with new_image(self._node, name, Entrypoint=["/ebbtide"], User="65532:65532") as root:
            root.add_program(binary(), "/ebbtide")
        return name

    @cached_property
    def busybox(self) -> str:
        name = "test/busybox:1"
        with new_image(self._node, name) as root:
            root.add_busybox()
        return name

    @cached_property
    def nginx(self) -> str:
        """nginx alone, stopped with QUIT as the official image is."""
        name = "test/nginx:1"
        with new_image(self._node, name, Entrypoint=[ENTRYPOINT], StopSignal="SIGQUIT") as root:
            add_nginx(root)
        return name

    @cached_property
    def nginx_ebbtide(self) -> str:
        """nginx and ebbtide, stopped with TERM."""
        name = "test/nginx-ebbtide:1"
        with new_image(self._node, name, Entrypoint=[ENTRYPOINT]) as root:
            add_nginx(root)
            root.add_program(binary(), "/ebbtide")
        return name

    @cached_property
    def nginx_busybox(self) -> str:
        name = "test/nginx-busybox:1"
        with new_image(self._node, name) as root:
            root.add_busybox()
            add_nginx(root)
        return name

    @cached_property
    def haproxy(self) -> str:
        """HAProxy alone, stopped with USR1 as the official image is."""
        name = "test/haproxy:1"
        with new_image(self._node, name, StopSignal="SIGUSR1") as root:
            root.add_program("/usr/sbin/haproxy")
        return name

    @cached_property
    def shop_api(self) -> str:
        """gunicorn behind an entrypoint script, with the application in apps/api.py."""
        name = "test/shop-api:1"
        command = ["gunicorn", "--bind=:8080", "--threads=40", "api:app"]
        config = {"Entrypoint": [ENTRYPOINT], "Cmd": command, "WorkingDir": "/app"}
        with new_image(self._node, name, **config) as root:
            add_gunicorn(root)
            shutil.copy(APPS / "api.py", root.place("/app/api.py"))
        return name

    @cached_property
    def shop_worker(self) -> str:
        """Sidekiq below a script that neither uses `exec` nor passes signals on."""
        name = "test/shop-worker:1"
        script = "/app/start-worker.sh"
        with new_image(self._node, name, Entrypoint=[script], WorkingDir="/app") as root:
            root.add_program("/usr/bin/ruby")
            root.add_program("/usr/bin/sidekiq")
            for pattern in ("lib/ruby", "lib/*-linux-gnu/ruby*", "share/rubygems-integration"):
                root.add_folders(*Path("/usr").glob(pattern))
            root.add_script(script, "sidekiq --require ./jobs.rb")
            shutil.copy(APPS / "jobs.rb", root.place("/app/jobs.rb"))
        return name

    @cached_property
    def pgbouncer_ebbtide(self) -> str:
        """PgBouncer and ebbtide, with no shell or other program."""
        name = "test/pgbouncer-ebbtide:1"
        with new_image(self._node, name) as root:
            root.add_program("/usr/sbin/pgbouncer")
            root.add_program(binary(), "/ebbtide")
            root.place("/etc/passwd").write_text("nobody:x:65534:65534::/:/bin/false\n")
        return name

    @cached_property
    def etcdctl_ebbtide(self) -> str:
        name = "test/etcdctl-ebbtide:1"
        with new_image(self._node, name) as root:
            root.add_busybox()
            root.add_program(etcdctl(self._cluster), "/bin/etcdctl")
            root.add_program(binary(), "/ebbtide")
        return name

    def stand_in(self, image: str) -> str:
        """The image to run where an example names `image`."""
        return str(getattr(self, image.partition(":")[0].replace("-", "_")))
