"""The lines of docs/drain-scripts.md, as preStop hooks, against stand-ins for their servers."""

import pytest

from drain_scripts import LINES, ON_REAL_SERVERS, STAND_INS, StandIn, assert_drained, assert_held
from support.waiting import stays

ONE_TOOL = {
    "Bitnami's Cassandra": "nodetool drain",
    "Deis's PostgreSQL": "gosu postgres do_backup",
}
WITH_NO_WAIT = {
    "Knative's Kourier": StandIn([9000], ["POST /drain_listeners?graceful"]),
    "Kubernetes' Cassandra example": StandIn([], ["TERM"], process="java"),
}
WITH_TESTS_OF_THEIR_OWN = ["Scylla", "Concourse", "Azure Pipelines agent"]


def write_tool(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_every_line_has_a_test():
    assert len(LINES) == 31
    assert ON_REAL_SERVERS == [
        "Varnish",
        "NATS",
        "Postfix",
        "Bitnami's RabbitMQ",
        "Drone",
        "LumenVox",
        "Elasticsearch",
        "Mintel's Elasticsearch",
        "Solr's operator",
        "A repmgrd sidecar",
    ]
    on_stand_ins = [*STAND_INS, *ONE_TOOL, *WITH_NO_WAIT, *WITH_TESTS_OF_THEIR_OWN]
    assert sorted(LINES) == sorted(ON_REAL_SERVERS + on_stand_ins)


@pytest.mark.parametrize("project", STAND_INS)
def test_a_line_drains_a_stand_in(project, pod, begin_hook, start, network, keep, folder):
    stand_in = STAND_INS[project]
    server = start(stand_in.command(folder / "done"), inside=pod)
    server.wait_for_line("ready")
    client = keep(network.connect(stand_in.client_port)) if stand_in.client_port else None

    def calls():
        return [line[4:] for line in server.stdout.splitlines() if line.startswith("got ")]

    drain = begin_hook(project)
    for call in stand_in.calls:
        server.wait_for_line(f"got {call}")
    if stand_in.answers_when_done:
        assert stays(lambda: drain.running, 1.2)
    else:
        assert_held(drain)
    assert calls() == stand_in.calls

    client.close() if client else (folder / "done").touch()
    assert_drained(drain)
    for call in stand_in.last_calls:
        server.wait_for_line(f"got {call}")
    assert calls() == stand_in.calls + stand_in.last_calls


def test_scyllas_line_waits_for_a_slow_stand_in_of_nodetool(pod, begin_hook, call, folder):
    script = f'echo "nodetool $*"; until [ -e {folder}/done ]; do sleep 0.05; done'
    write_tool(folder / "nodetool", script)
    call(["touch", "/mnt/shared/ignition.done"], inside=pod)
    drain = begin_hook("Scylla")
    drain.wait_for_line("nodetool drain\n")
    assert stays(lambda: drain.running, 1.2)
    assert call(["ls", "/mnt/shared"], inside=pod).stdout == "ignition.done\n"
    (folder / "done").touch()
    assert_drained(drain)
    assert call(["ls", "/mnt/shared"], inside=pod).stdout == ""


def test_concourses_line_repeats_a_stand_in_until_the_worker_has_gone(begin_hook, folder):
    script = f"""[ "$*" = "retire-worker --name=data-1" ] || exit 2
        [ -e {folder}/done ] || exit 0
        echo '{{"message":"retire-worker.worker-not-found"}}'; exit 1"""
    write_tool(folder / "concourse", script)
    drain = begin_hook("Concourse")
    assert_held(drain)
    (folder / "done").touch()
    assert_drained(drain)


@pytest.mark.parametrize("project", ONE_TOOL)
def test_a_line_runs_a_stand_in_of_its_tool(project, begin_hook, folder):
    tool = ONE_TOOL[project].split()[0]
    write_tool(folder / tool, f'echo "{tool} $*" >>{folder}/calls')
    assert_drained(begin_hook(project))
    assert (folder / "calls").read_text() == ONE_TOOL[project] + "\n"


@pytest.mark.parametrize("project", WITH_NO_WAIT)
def test_a_line_with_no_wait_makes_its_call(project, pod, begin_hook, start, folder):
    stand_in = WITH_NO_WAIT[project]
    server = start(stand_in.command(folder / "done"), inside=pod)
    server.wait_for_line("ready")
    assert_drained(begin_hook(project))
    server.wait_for_line(f"got {stand_in.calls[0]}")


def test_the_azure_agents_line_passes_the_token_from_its_file(pod, begin_hook, start, folder):
    (folder / "vsts/agent/bin").mkdir(parents=True)
    (folder / "vst").mkdir()
    (folder / "vsts/.token").write_text("s3cret\n")
    write_tool(folder / "vsts/agent/bin/Agent.Listener", f'echo "$*" >{folder}/calls')
    agent = StandIn([], pidfile=f"{folder}/vst/PID")
    server = start(agent.command(folder / "done"), inside=pod)
    server.wait_for_line("ready")
    assert_drained(begin_hook("Azure Pipelines agent"))
    assert (folder / "calls").read_text() == "remove --unattended --auth PAT --token s3cret\n"
    server.wait_for_line("got TERM")
