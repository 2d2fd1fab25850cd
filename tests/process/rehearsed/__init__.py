"""Real servers that count what they serve, and a way to rehearse their stop."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from support.binary import ROOT, binary
from support.ports import free_port
from support.process import Process

HERE = Path(__file__).parent
RECIPES = ROOT / "examples/recipes"

QUICK = ["--lag=500ms", "--delay=1s", "--settle=0", "--no-compare"]
"""Short times with which ebbtide outlasts the balancer. Later options replace these."""


@dataclass
class Server:
    folder: Path
    path: str = "/0"
    command: list[object] = field(default_factory=list)
    env: dict[str, object] = field(default_factory=dict)
    port: int = field(default_factory=free_port)
    origin: str = "http://127.0.0.1"

    @property
    def url(self) -> str:
        return f"{self.origin}:{self.port}{self.path}"

    @property
    def log(self) -> Path:
        return self.folder / "served.log"

    @property
    def mark(self) -> Path:
        return self.folder / "draining"

    def logged(self, word: str) -> int:
        return self.log.read_text().split().count(word)

    def rehearsal(self, *options: object) -> list[object]:
        return [binary(), "rehearse", "--load", self.url, *options, "--", *self.command]

    def rehearse(self, *options: object) -> "Result":
        self.log.write_text("")
        with Process(self.rehearsal("--json", *options), self.env) as process:
            status = process.wait(120)
        print(process)
        assert status in (0, 3)
        (line,) = process.stdout.splitlines()
        result = Result(json.loads(line), self)
        assert (status == 0) == result.clean == (not result.failed and not result.run["killed"])
        return result


class Result:
    def __init__(self, printed: dict, server: Server):
        self.runs = {run["name"]: run for run in printed["runs"]}
        self.run = self.runs["ebbtide"]
        self.failed = self.run["failed"]
        self.clean = printed["clean"]
        self.advice = printed["advice"]
        self.findings = printed["findings"]
        succeeded = sum(run["sent"] - run["failed"] for run in self.runs.values())
        # Each run also makes one request to see that the server is up.
        self.miscount = server.logged("served") - succeeded - len(self.runs)

    def causes(self, name: str = "ebbtide") -> set[tuple[str, str]]:
        failures = self.runs[name]["failures"]
        return {(kind, cause) for kind in failures for cause, n in failures[kind].items() if n}

    def advised(self, option: str) -> list[str]:
        """The option with the value that the advice gives it."""
        return [option, re.search(rf"{option} (\w+)", self.advice)[1]]

    def assert_lost_nothing(self) -> None:
        assert self.clean
        assert self.run["sent"] > 0
        assert self.miscount == 0

    def assert_agrees_with_the_server(self) -> None:
        """A server that is killed can fall between counting a reply and writing it."""
        assert abs(self.miscount) <= 2 * len(self.runs)


def node(folder: Path, *habits: str, delay: int = 0) -> Server:
    server = Server(folder, f"/{delay}")
    server.command = ["node", HERE / "server.js", server.port, server.log, *habits]
    return server


def express(folder: Path, recipe: bool) -> Server:
    server = Server(folder, "/100", env={"NODE_PATH": "/usr/share/nodejs"})
    server.command = ["node", HERE / "express_app.js", server.port, server.log]
    if recipe:
        server.env["NODE_OPTIONS"] = f'--require "{RECIPES}/close-when-draining.cjs"'
    return server


def python_server(folder: Path, delay: int) -> Server:
    server = Server(folder, f"/{delay}")
    server.env = {"PYTHONPATH": f"{HERE}:{RECIPES}", "SERVED_LOG": server.log}
    return server


def gunicorn(folder: Path, delay: int = 0) -> Server:
    server = python_server(folder, delay)
    server.command = ["/usr/bin/gunicorn", f"--bind=127.0.0.1:{server.port}", "apps:wsgi"]
    return server


def uvicorn(folder: Path, recipe: bool) -> Server:
    server = python_server(folder, 100)
    app = "apps:asgi_with_recipe" if recipe else "apps:asgi"
    server.command = ["/usr/bin/uvicorn", f"--port={server.port}", "--no-access-log", app]
    return server


def go(folder: Path, recipe: bool) -> Server:
    sources = [HERE / "main.go", RECIPES / "close_when_draining.go"]
    copies = [shutil.copy(source, folder) for source in sources]
    subprocess.run(["go", "build", "-o", "server", *copies], cwd=folder, check=True)
    server = Server(folder, "/100")
    server.command = [folder / "server", server.port, server.log, *["recipe"] * recipe]
    return server


def nginx(folder: Path, path: str = "/downloads/file") -> Server:
    """The recipe's configuration. The download takes over half a second."""
    server = Server(folder, path)
    whole = "$request_completion"
    config = (RECIPES / "nginx.conf").read_text()
    for old, new in {
        ":8080": f":{server.port}",
        "/tmp/draining": server.mark,
        "access_log off;": f"log_format one served; access_log {server.log} one if={whole};",
    }.items():
        assert old in config
        config = config.replace(old, str(new))
    (folder / "nginx.conf").write_text(config)
    (folder / "html/downloads").mkdir(parents=True)
    (folder / "html/index.html").write_text("hello\n")
    (folder / "html/downloads/file").write_bytes(bytes(96 << 10))
    server.command = ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    return server
