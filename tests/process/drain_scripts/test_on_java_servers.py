"""The lines of docs/drain-scripts.md, as preStop hooks, against servers from conda-forge."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from drain_scripts import SLOW_START, SYSTEM_PATH, assert_drained, assert_held
from support.binary import ROOT

pytestmark = pytest.mark.full

NOT_AS_ROOT = ["unshare", "--map-user=1000", "--map-group=1000"]
"""Both servers refuse to run as root. This way they can still read root's cache."""
QUICK_JAVA = "-XX:TieredStopAtLevel=1"


def install(package):
    """Returns the prefix of a package from conda-forge, which is installed on first use."""
    if not shutil.which("micromamba"):
        pytest.skip(f"{package} comes from conda-forge, which needs micromamba")
    script = 'set -euo pipefail; source "$0"; conda_bin "$1"'
    command = ["bash", "-c", script, ROOT / "scripts/lib/conda.sh", package]
    return Path(subprocess.check_output(command, text=True).strip()).parent


# Ask for these before any other fixture, since a test's network does not reach the registry.
@pytest.fixture(scope="session")
def opensearch():
    return install("opensearch=3.5.0")


@pytest.fixture(scope="session")
def solr():
    """The tool of Solr 10.0.0 does not find a server that runs in the foreground."""
    return install("apache-solr=9.10.1")


@pytest.fixture
def ask(pod, call):
    """Makes a request in the pod, and returns the reply's JSON."""

    def request(method, url, body=None):
        options = ["--silent", "--show-error", "--fail-with-body", "--noproxy", "*"]
        options += ["--json", json.dumps(body)] if body else []
        return json.loads(call(["curl", *options, "-X", method, url], inside=pod).stdout)

    return request


@pytest.fixture
def nodes(opensearch, pod, start, folder):
    """A cluster of OpenSearch. The node data-0 manages it, and the pod's own node is data-1."""

    def start_node(number):
        home = folder / f"data-{number}"
        shutil.copytree(opensearch / "libexec/opensearch", home, copy_function=link_jars)
        (home / "plugins").mkdir()
        settings = {
            "node.name": home.name,
            "node.roles": "data" if number else "data,cluster_manager",
            "network.host": "127.0.0.1",
            "http.port": 9200 + number,
            "transport.port": 9300 + number,
            "discovery.seed_hosts": "127.0.0.1:9300",
            "cluster.initial_cluster_manager_nodes": "data-0",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        options = [f"-E{name}={value}" for name, value in settings.items()]
        variables = {
            "OPENSEARCH_JAVA_HOME": opensearch / "lib/jvm",
            "OPENSEARCH_JAVA_OPTS": f"-Xms256m -Xmx256m {QUICK_JAVA}",
            "OPENSEARCH_TMPDIR": folder,
        }
        return start([*NOT_AS_ROOT, home / "bin/opensearch", *options], variables, pod)

    def link_jars(source, copy):
        (os.symlink if source.endswith(".jar") else shutil.copy)(source, copy)

    started = [start_node(0), start_node(1)]
    for node in started:
        node.wait_for_line("] started", timeout=SLOW_START)
    started[0].wait_for_line("added {{data-1}", timeout=SLOW_START)
    return started


@pytest.mark.parametrize("project", ["Elasticsearch", "Mintel's Elasticsearch"])
def test_opensearchs_node_is_held_until_its_shard_has_moved(project, nodes, ask, begin_hook):
    url = "http://127.0.0.1:9200"

    def limit_recovery(rate):
        limits = {"indices.recovery.max_bytes_per_sec": rate, "indices.recovery.chunk_size": "1kb"}
        ask("PUT", f"{url}/_cluster/settings", {"persistent": limits})

    def places():
        return sorted(shard["node"] for shard in ask("GET", f"{url}/_cat/shards/logs?format=json"))

    layout = {"settings": {"number_of_shards": 2, "number_of_replicas": 0}}
    ask("PUT", f"{url}/logs?wait_for_active_shards=all", layout)
    for number in range(10):
        ask("PUT", f"{url}/logs/_doc/{number}", {"text": os.urandom(30_000).hex()})
    ask("POST", f"{url}/logs/_flush")
    assert places() == ["data-0", "data-1"]
    # At this rate the move would take several minutes.
    limit_recovery("1kb")

    drain = begin_hook(project)
    assert_held(drain)
    limit_recovery("40mb")
    assert_drained(drain, SLOW_START)
    assert places() == ["data-0", "data-0"]
    nodes[1].close()
    ask("POST", f"{url}/logs/_refresh")
    assert ask("GET", f"{url}/logs/_count")["count"] == 10


def test_solr_has_shut_down_when_its_line_ends(solr, pod, begin_hook, start, folder):
    variables = {
        "PATH": f"{solr}/bin:{SYSTEM_PATH}",
        "SOLR_HOME": folder,
        "SOLR_LOGS_DIR": folder / "logs",
        "SOLR_PID_DIR": folder,
        "SOLR_HEAP": "256m",
        "SOLR_OPTS": QUICK_JAVA,
    }
    server = start([*NOT_AS_ROOT, "solr", "start", "-f"], variables, pod)
    server.wait_for_line("Server Started", timeout=SLOW_START)
    drain = begin_hook("Solr's operator", env=variables)
    assert drain.wait(SLOW_START) == 0
    # Solr's tool ends with no line feed, so the summary does not begin a line of its own.
    assert '"outcome":"drained"' in drain.stderr
    assert "call_failed" not in drain.stderr
    assert server.wait() == 0
    assert "Shutting down CoreContainer" in server.stdout
