"""`machine hook` against a stand-in for an API server. tests/cluster has it on a real one."""

import json
import signal

import psutil
import pytest

from support.api_server import ApiServer
from support.binary import binary
from support.page import text
from support.waiting import stays, wait_until

KEY = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd"
DELETED_AT, PAUSED_AT = "2026-01-02T03:00:00Z", "2026-01-02T03:04:05Z"


class Machine:
    def __init__(self, api, name="c", owner="me"):
        self._api, self._name = api, name
        annotations = {KEY: owner} if owner else {}
        metadata = {"name": name, "namespace": "default", "uid": name, "annotations": annotations}
        api.put("machines", {"metadata": metadata})

    @property
    def owner(self):
        return self._api.get("machines", self._name)["metadata"]["annotations"].get(KEY)

    def reach(self, step="WaitingForPreTerminateHook", **status):
        value = self._api.get("machines", self._name)
        value["metadata"]["deletionTimestamp"] = DELETED_AT
        deleting = {"type": "Deleting", "status": "True", "reason": step}
        value["status"] = {"conditions": [deleting | {"lastTransitionTime": DELETED_AT}], **status}
        self._api.put("machines", value)
        return self


@pytest.fixture
def api(keep):
    return keep(ApiServer())


@pytest.fixture
def common(api):
    return ["--server", api.url, "--provider=cluster-api", "--json", "--log-format=json"]


@pytest.fixture
def hook(common, start, folder):
    """Runs shell text as the command, in `folder`."""

    def start_hook(script, *options):
        words = ["machine", "hook", *common, "--purpose=etcd", "--owner=me", *options]
        return start([binary(), *words, "--", "sh", "-c", script], cwd=folder)

    return start_hook


def test_it_holds_waits_for_the_pause_runs_and_releases(api, hook):
    machine = Machine(api, owner=None)
    running = hook("echo ran $MACHINE_NAME", "c")
    running.wait_for_event("state", state="running")
    machine.reach("DrainingNode")
    running.wait_for_event("state", state="deleting")
    assert (machine.owner, running.events("command")) == ("me", [])
    machine.reach()
    assert running.wait() == 0
    assert ("ran c\n" in running.stderr, machine.owner) == (True, None)


def test_a_failure_keeps_the_hold(api, hook):
    machine = Machine(api).reach()
    assert (hook("exit 7", "c").wait(), machine.owner) == (1, "me")


def test_the_service_retries_a_failure_and_leaves_others_holds(api, hook):
    ours, theirs = Machine(api, "ours").reach(), Machine(api, "theirs", "someone").reach()
    running = hook("[ -e tried ] || ! touch tried")
    running.wait_for_event("released", machine="ours")
    assert (len(running.events("failed")), ours.owner, theirs.owner) == (1, None, "someone")
    running.signal(signal.SIGTERM)
    assert running.wait() == 0


def test_a_gateways_404_does_not_end_the_service(api, hook):
    machine = Machine(api)
    running = hook("true")
    running.wait_for_event("serving")
    faults = [text("no route", 404)] * 2  # One for each API version.
    api.fault = lambda _: faults.pop() if faults else None
    running.wait_for_event("recovered")
    machine.reach()
    running.wait_for_event("released")


def after_term(action):
    return f"trap '{action}' TERM; echo working; while :; do sleep 0.05; done"


@pytest.mark.parametrize(
    ("name", "code", "status", "owner"),
    [(["c"], 0, 0, None), (["c"], 1, 143, "me"), ([], 0, 0, None), ([], 1, 0, "me")],
)
def test_term_gives_the_command_time_and_only_its_success_releases(
    name, code, status, owner, api, hook, folder
):
    machine, waiting = Machine(api).reach(), Machine(api, "next").reach()
    finish = f"echo finishing; until [ -e go ]; do sleep 0.05; done; exit {code}"
    running = hook(after_term(finish), *name)
    running.wait_for_line("working\n")
    running.signal(signal.SIGTERM)
    running.wait_for_line("finishing\n")
    assert stays(lambda: running.running and machine.owner == "me")
    (folder / "go").touch()
    assert (running.wait(), machine.owner) == (status, owner)
    assert (len(running.events("command")), waiting.owner) == (1, "me")


def test_a_scripts_child_gets_its_time_too(api, hook, folder):
    machine = Machine(api).reach()
    (folder / "child").write_text(after_term("until [ -e go ]; do sleep 0.05; done; >done; exit"))
    running = hook("sh child; echo never", "c")
    running.wait_for_line("working\n")
    running.signal(signal.SIGTERM)
    assert stays(lambda: running.running)
    (folder / "go").touch()
    assert (running.wait(), (folder / "done").exists(), machine.owner) == (143, True, "me")


@pytest.mark.parametrize(("grace", "signals"), [("0.2s", 1), ("1h", 2)])
def test_kill_follows_after_the_grace_or_a_second_signal(grace, signals, api, hook):
    machine = Machine(api).reach()
    running = hook(after_term(":"), "c", "--command-grace", grace)
    running.wait_for_line("working\n")
    (command,) = psutil.Process(running.pid).children()
    for _ in range(signals):
        running.signal(signal.SIGTERM)
        running.wait_for_event("stopping")
    assert (running.wait(), machine.owner) == (143, "me")

    def is_dead():
        try:
            return command.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_dead, "the command's death")


def test_status_dates_a_pause_by_cluster_apis_own_field(api, common, call):
    started = {"deletion": {"waitForPreTerminateHookStartTime": PAUSED_AT}}
    Machine(api, "new").reach(**started)
    Machine(api, "old").reach()
    Machine(api, "past").reach("DeletingNode", **started)
    holds = json.loads(call([binary(), "machine", "status", *common]).stdout)["holds"]
    assert [(hold["state"], hold["since"]) for hold in holds] == [
        ("paused", PAUSED_AT),
        ("paused", DELETED_AT),
        ("passed", DELETED_AT),
    ]
