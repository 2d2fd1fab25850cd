"""Scenarios that were written after the traffic rules were final, and are reported apart.

Once a rule has been changed for one of them, it belongs with the others.
"""

import http.client
import socket
import sys
from typing import Any

from truth.scene import APPS, HOST, PORT, Kind, Scene, every
from truth.sessions import dropbear, idle_ssh, ssh_options
from truth.web import curl, grpc_call, grpc_channel, idle_http, node


def grpc_stream(scene: Scene, seconds: float) -> bool:
    """The server reports its progress every 3 s."""
    with grpc_channel(scene) as channel:
        pieces = list(channel.unary_stream("/Test/Progress")(str(seconds).encode()))
    return bool(pieces[-1] == b"finished")


def long_polls(_: Scene, seconds: float) -> bool:
    """Each poll lasts up to 4 s, and the next follows at once on the same connection."""
    connection = http.client.HTTPConnection(HOST, PORT)
    polls = int(seconds / 4) + 1
    for _number in range(polls):
        connection.request("GET", f"/sleep/{seconds / polls * 1000:.0f}")
        assert connection.getresponse().read() == b"finished"
    connection.close()
    return True


def tls_upload(scene: Scene, seconds: float) -> bool:
    file = scene.file("upload", seconds * 100_000)
    return curl(scene, "https", "/upload", "--limit-rate", 100_000, "--upload-file", file)


def ssh_job(scene: Scene, seconds: float) -> bool:
    """It prints some lines, and then works in silence while the client sends keep-alives."""
    command = f"for step in 1 2 3; do echo $step; sleep 0.1; done; sleep {seconds}; echo finished"
    output = scene.run("ssh", *ssh_options(scene), "-oServerAliveInterval=15", HOST, command)
    return output is not None and output.endswith("finished\n")


def mariadb(scene: Scene) -> list[object]:
    (scene.folder / "data").mkdir()
    files = [f"--datadir={scene.folder}/data", f"--socket={scene.folder}/socket"]
    lean = ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM"]
    address = [f"--port={PORT}", "--skip-name-resolve"]
    return ["mariadbd", "--no-defaults", "--user=root", *files, *lean, *address]


def statement(scene: Scene, seconds: float, stay: bool = False) -> bool:
    import pymysql

    session: Any = pymysql.connect(host=HOST, port=PORT, user="root")
    cursor = session.cursor()
    cursor.execute("select sleep(%s)", [seconds])
    scene.stack.callback(cursor.close)  # The cursor keeps its session open until then.
    if not stay:
        session.close()
    return bool(cursor.fetchone() == (0,))


def memcached_session(scene: Scene) -> socket.socket:
    session = scene.stack.enter_context(socket.create_connection((HOST, PORT)))
    session.sendall(b"set page 0 0 500\r\n" + b"x" * 500 + b"\r\n")
    assert session.recv(100) == b"STORED\r\n"
    return session


def cache_reads(scene: Scene, seconds: float) -> bool:
    """A job that reads a value every 2 s, as evenly as a scraper calls."""
    with memcached_session(scene) as session:
        for _ in every(min(2, seconds), seconds):
            session.sendall(b"get page\r\n")
            assert session.recv(1000).endswith(b"END\r\n")
    return True


def dnsmasq(_: Scene) -> list[object]:
    alone = ["--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--pid-file=", "--user=root"]
    return ["dnsmasq", "-k", f"--port={PORT}", "--address=/shop.test/10.0.0.9", *alone]


def lookups(scene: Scene, seconds: float) -> bool:
    """A name is looked up every 1.5 s, with no second try."""
    dig = ["dig", "-r", "+short", "+tries=1", "+timeout=2", "-p", PORT, f"@{HOST}", "shop.test"]
    return all(scene.run(*dig) == "10.0.0.9\n" for _ in every(1.5, seconds))


def slow_post(scene: Scene, seconds: float) -> bool:
    """The server says `100 Continue` at once, and answers when the work is done."""
    form = ["--header", "Expect: 100-continue", "--data-binary", f"@{scene.file('form', 5000)}"]
    return curl(scene, "http", f"/sleep/{seconds * 1000:.0f}", *form)


def rsync_daemon(scene: Scene) -> list[object]:
    settings = scene.folder / "rsyncd.conf"
    settings.write_text(f"use chroot = no\nreverse lookup = no\n[files]\npath = {scene.folder}\n")
    return ["rsync", "--daemon", "--no-detach", f"--port={PORT}", f"--config={settings}"]


def rsync_copy(scene: Scene, seconds: float) -> bool:
    """A download at 100 kB a second."""
    name = scene.file(f"file-{seconds}", seconds * 100_000).name
    source = f"rsync://{HOST}:{PORT}/files/{name}"
    return scene.run("rsync", "--bwlimit=100K", source, f"{name}.copy") is not None


def greeted(scene: Scene) -> None:
    assert scene.stack.enter_context(socket.create_connection((HOST, PORT))).recv(100)


KINDS = {
    "grpc-stream": Kind(
        "gRPC stream",
        lambda _: [sys.executable, APPS / "grpc_server.py", PORT],
        lambda scene: grpc_call(scene, 0.02, stay=True),
        grpc_stream,
    ),
    "long-poll": Kind("Long polling", node("http"), idle_http, long_polls),
    "tls-upload": Kind(
        "Upload over TLS", node("https"), lambda scene: idle_http(scene, tls=True), tls_upload
    ),
    "ssh-job": Kind("SSH job with output", dropbear, idle_ssh, ssh_job),
    "mariadb": Kind(
        "MariaDB statement", mariadb, lambda scene: statement(scene, 0.02, stay=True), statement
    ),
    "memcached": Kind(
        "Memcached, even reads",
        lambda _: ["memcached", "-u", "root", "-t", 1, "-p", PORT],
        memcached_session,
        cache_reads,
    ),
    "dns": Kind("DNS lookups", dnsmasq, lambda scene: lookups(scene, 0), lookups, udp=True),
    "continue": Kind("Slow POST with 100 Continue", node("http"), idle_http, slow_post),
    "rsync": Kind("Download from rsync", rsync_daemon, greeted, rsync_copy),
}
