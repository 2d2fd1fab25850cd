"""Stops nginx under load, bare and through ebbtide, and counts the requests that fail."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from support.binary import ROOT, binary
from support.namespaces import LOOPBACK
from support.ports import free_port
from support.process import Process
from support.programs import program

BALANCER_LAG = 1.5
"""Seconds for which clients still come after the stop request, as they do behind a balancer."""


def configure_nginx(folder: Path, port: int) -> list[object]:
    """The site of the Kubernetes examples, moved into `folder`. Returns nginx's command line."""
    _, config_map = yaml.safe_load_all((ROOT / "examples/nginx/site.yaml").read_text())
    config: str = config_map["data"]["nginx.conf"]
    for old, new in {
        "/tmp": folder,
        "/usr/share/nginx/html": folder,
        "8080": f"127.0.0.1:{port}",
    }.items():
        config = config.replace(f" {old}", f" {new}")
    folder.chmod(0o755)
    (folder / "nginx.conf").write_text(config)
    (folder / "index.html").write_text("hello\n")
    (folder / "downloads").mkdir()
    (folder / "downloads/file").write_bytes(bytes(64 * 1024))
    return ["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]


def stop_under_load(with_ebbtide: bool) -> int:
    """Returns the number of failed requests."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = configure_nginx(Path(folder), port)
        if with_ebbtide:
            options = [
                "--preset=nginx",
                "--settle=1s",
                "--deadline=20s",
                f"--mark-file={folder}/draining",
            ]
            command = [binary(), "run", *options, "--", *command]
        with Process(command) as server:
            LOOPBACK.wait_for_port(port)
            with Process(
                program("http_clients", "127.0.0.1", port), stdin=subprocess.PIPE
            ) as clients:
                clients.wait_for_line("started")
                server.signal(signal.SIGTERM)
                time.sleep(BALANCER_LAG)
                assert clients.popen.stdin
                clients.popen.stdin.close()
                clients.wait()
            server.wait()
    requests = [json.loads(line) for line in clients.stdout.splitlines()[1:]]
    failed = sum(request["error"] is not None for request in requests)
    for line in server.stderr.splitlines():
        if line.startswith("ebbtide:"):
            print(f"  {line}")
    print(f"  {failed} of {len(requests)} requests failed\n")
    return failed


def main() -> int:
    print(f"\nnginx gets TERM under load, and clients keep coming for {BALANCER_LAG}s more.\n")
    print("Bare:", flush=True)
    stop_under_load(with_ebbtide=False)
    print("Through ebbtide:", flush=True)
    return 1 if stop_under_load(with_ebbtide=True) else 0


if __name__ == "__main__":
    sys.exit(main())
