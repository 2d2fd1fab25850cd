"""The lines of docs/drain-scripts.md, and stand-ins for the servers that they drain."""

import json
import re
import shlex
from dataclasses import asdict, dataclass, field

from support.binary import KUBERNETES, ROOT, ebbtide
from support.programs import program
from support.waiting import PATIENCE, stays, wait_until

PAGE = (ROOT / "docs/drain-scripts.md").read_text()
LINES = dict(re.findall(r"^\| \[(.+?)\]\(https://.*\| `([^`]*ebbtide drain .*?)` \|", PAGE, re.M))
ON_REAL_SERVERS = re.findall(r"^\| \[(.+?)\].*` \| (?!A stand-in)[^|`]+ \|$", PAGE, re.M)

POD_VARIABLES = {
    "POD_NAME": "data-1",
    "POD_IP": "10.0.0.7",
    "BASIC_AUTH": "YTpi",
    "DRAIN_TOKEN": "t0ken",
}
SHORTER = {"--sleep": "0.2", "--stable-for": "0.3", "--interval": "0.1"}
SLOW_START = 180
"""Seconds for a step of a heavy server, which takes many times longer on a loaded machine."""
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
SETTING = KUBERNETES | {
    "EBBTIDE_SLEEP": "0",
    "EBBTIDE_DEADLINE": "5m",
    "EBBTIDE_PROBE_TIMEOUT": "30s",
    "EBBTIDE_RESOLVE": "es:9200:127.0.0.1",
}


def hook(project, folder):
    """The project's command, and its variables as the kubelet expands them.

    Its times are shorter, and the paths that a test's container cannot have are below `folder`.
    """
    line = re.sub(r"\$\((\w+)\)", lambda name: POD_VARIABLES[name[1]], LINES[project])
    line = re.sub(" /(tmp/|(?=vst))", f" {folder}/", line)
    words = shlex.split(line.replace(r"\n", "\n"))
    start = words.index("ebbtide")
    assert "$(" not in LINES[project].partition("ebbtide drain")[2], "only env: is expanded"
    given = words[start + 2 :]
    options = [SHORTER.get(before, word) for before, word in zip(["", *given], given, strict=False)]
    variables = dict(word.split("=", 1) for word in words[:start])
    return ebbtide("drain", *options), SETTING | variables | {"PATH": f"{folder}:{SYSTEM_PATH}"}


def assert_held(drain):
    """The line has read that there is work, and waits for it."""
    drain.wait_for_event("phase", phase="count")
    wait_until(lambda: any(event["count"] for event in drain.events("count")), "a count above 0")
    assert stays(lambda: drain.running, 0.5)


def assert_drained(drain, timeout=PATIENCE):
    assert drain.wait(timeout) == 0
    assert drain.summary["outcome"] in ("drained", "backend_gone")
    assert drain.events("announce") + drain.events("stop_call") == [], "a call has failed"


@dataclass
class StandIn:
    """See programs/draining_stand_in.py."""

    ports: list
    calls: list = field(default_factory=list)
    """The requests and signals that it must get, in order, while it is still busy."""
    last_calls: list = field(default_factory=list)
    """Those that it must get only afterwards."""
    page: str = ""
    busy: object = None
    """The page's text, or its status."""
    idle: object = None
    headers: dict = field(default_factory=dict)
    client_port: int = 0
    """If this is set, the work is a connection to that port."""
    process: str = "server"
    pidfile: str = ""
    answers_when_done: bool = False
    exits_when_done: bool = False

    def command(self, done):
        return program("draining_stand_in", json.dumps(asdict(self) | {"done": str(done)}))


VLLM = 'vllm:num_requests_running{{model="m"}} 0.0\nvllm:num_requests_waiting{{model="m"}} {}\n'
COTURN = "# TYPE turn_total_allocations gauge\n"

STAND_INS = {
    "ProxySQL": StandIn([6033], client_port=6033),
    "BuildKit": StandIn([1234], client_port=1234),
    "Envoy Gateway": StandIn([19000, 10080], ["POST /healthcheck/fail"], client_port=10080),
    "Firebolt": StandIn(
        [9901, 8080],
        ["POST /healthcheck/fail", "POST /drain_listeners?inboundonly&graceful"],
        client_port=8080,
    ),
    "OpenObserve": StandIn(
        [5080],
        ["PUT /node/enable?value=false"],
        page="/node/drain_status",
        busy='{"isDraining":true,"readyForShutdown":false}',
        idle='{"isDraining":true,"readyForShutdown":true}',
        headers={"Authorization": "Basic YTpi"},
    ),
    "Buildkite": StandIn([3901], exits_when_done=True),
    "Concord": StandIn(
        [8010],
        ["POST /maintenance-mode"],
        page="/maintenance-mode",
        busy='{"maintenanceMode":true,"workersAlive":2}',
        idle='{"maintenanceMode":true,"workersAlive":0}',
    ),
    "Selenium": StandIn(
        [5555],
        ["POST /se/grid/node/drain"],
        headers={"X-REGISTRATION-SECRET": ""},
        exits_when_done=True,
    ),
    "Jitsi Videobridge": StandIn(
        [8080],
        ['POST /colibri/shutdown {"graceful-shutdown":"true"}'],
        last_calls=["TERM"],
        page="/colibri/stats",
        busy='{"conferences":1}',
        idle='{"conferences":0}',
        pidfile="/var/run/jitsi-videobridge.pid",
    ),
    "jambonz": StandIn(
        [3000], ["USR2"], page="/", busy='{"calls":1}', idle='{"calls":0}', process="node"
    ),
    "Wire's coturn": StandIn(
        [9641],
        ["USR1"],
        page="/metrics",
        busy=COTURN + 'turn_total_allocations{type="UDP"} 2\n',
        idle=COTURN,
        process="turnserver",
    ),
    "Kthena": StandIn([8000], page="/metrics", busy=VLLM.format("1.0"), idle=VLLM.format("0.0")),
    "LiteLLM": StandIn(
        [4000], ["GET /health/drain"], headers={"X-Drain-Token": "t0ken"}, answers_when_done=True
    ),
    "MeshWeaver": StandIn([8080], page="/drain", busy=503, idle=200),
}
