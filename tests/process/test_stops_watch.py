"""`stops watch` against a stand-in for an API server."""

import json
import os
import signal
import socket
import urllib.error
import urllib.request
from datetime import datetime

import pytest

from support.api_server import ApiServer
from support.binary import ROOT, binary
from support.deployment_stand_in import GRACE, Deployment, message
from support.page import hang_up, text
from support.ports import free_port
from support.waiting import wait_until

LOST = message("lost", doubts=["requests_cut"], requests_cut=3)


@pytest.fixture
def api(keep):
    return keep(ApiServer())


@pytest.fixture
def web(api):
    return Deployment(api)


@pytest.fixture
def watch(api, start):
    def start_watch(*options):
        words = ["stops", "watch", "--log-format=json", "--server", api.url, *options]
        earlier = api.count("watch", "pods")
        process = start([binary(), *words])
        process.wait_for_event("watching")
        wait_until(lambda: api.count("watch", "pods") > earlier, "the watch")
        return process

    return start_watch


def stop(web, name, *ending, owner="", **more):
    web.add(name, owner=owner)
    web.begin_stop(name)
    web.end(name, *ending, **more)


def lines(process, count):
    """The stops and gaps that it prints, which must be `count` lines."""

    def printed():
        every = [json.loads(line) for line in process.stdout.split("\n")[:-1]]
        return [line for line in every if line["kind"] in ("ebbtide.stop", "ebbtide.gap")]

    process.wait_for_output(lambda: len(printed()) >= count, f"{count} lines", 30)
    process.signal(signal.SIGTERM)
    assert process.wait() == 0
    assert len(printed()) == count
    return printed()


def fetch(port, path="/metrics"):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30) as reply:
        return reply.read().decode()


def test_a_line_has_the_measurements_and_names_the_callers(web, watch):
    web.add("cart-1", owner="cart")
    addresses = {"podIPs": [{"ip": "10.1.0.7"}, {"ip": "fd00:0::7"}], "hostIP": "10.0.0.1"}
    web.set_status("cart-1", **addresses)
    process = watch("-A")
    peers = ["fd00::7", "10.0.0.1", "203.0.113.9"]
    stop(web, "web-1", seconds=10, message=message(callers=[{"peer": p} for p in peers]))
    (line,) = lines(process, 1)
    names = [caller["name"] for caller in line["callers"]]
    assert names == ["shop/deployment/cart", "node/node-1", None]
    expected = {
        "kind": "ebbtide.stop",
        "version": 2,
        "namespace": "shop",
        "workload": "deployment/web",
        "pod": "web-1",
        "number": 2,
        "cause": "deleted",
        "result": "clean",
        "seconds": 10.04,
        "grace_period": GRACE,
        "sleep": 10,
        "traffic_ended": 1.4,
        "arrivals": [48, 19, 0, 0, 0, 0, 0, 0, 0, 0],
    }
    assert {name: line[name] for name in expected} == expected


def test_a_line_has_the_pods_status_ports_and_probes(api, watch):
    def fill(pod):
        pod["metadata"]["annotations"] = {"ebbtide/status": "observed", "ebbtide/preset": "http"}
        ports = [{"containerPort": 80, "name": "http"}, {"containerPort": 90, "name": "metrics"}]
        probe = {"httpGet": {"port": "http"}, "periodSeconds": 5}
        pod["spec"]["containers"] = [
            {"name": "a", "ports": ports, "readinessProbe": probe},
            {"name": "b", "readinessProbe": {"tcpSocket": {"port": 81}}, "env": [{"name": "A"}]},
        ]

    web = Deployment(api, fill)
    web.add("sibling")
    process = watch()
    stop(web, "web-1", message=message())
    (line,) = lines(process, 1)
    assert (line["status"], line["preset"], line["siblings"]) == ("observed", "http", 1)
    assert [tuple(port.values()) for port in line["ports"]] == [
        (80, "http", 5, "a"),
        (90, "metrics", None, "a"),
        (81, None, 10, "b"),
    ]


def test_every_cause_gives_one_line(web, watch):
    def container(**states):
        return [{"name": "main"} | states]

    for name in ("drained", "squeezed", "probed", "done", "forced"):
        web.add(name)
    process = watch()
    stop(web, "plain")
    web.set_status("drained", conditions=[{"type": "DisruptionTarget", "status": "True"}])
    web.begin_stop("drained")
    web.end("drained", message=LOST)
    killed = {"terminated": {"exitCode": 137, "finishedAt": "2026-01-01T12:00:00Z"}}
    web.set_status(
        "squeezed", phase="Failed", reason="Evicted", containerStatuses=container(state=killed)
    )
    web.force_delete("squeezed")
    web.set_status("probed", containerStatuses=container(state=killed))
    for state in ("waiting", "running"):
        web.set_status("probed", containerStatuses=container(state={state: {}}, lastState=killed))
    exited = container(state={"terminated": {"exitCode": 0}})
    web.set_status("done", phase="Succeeded", containerStatuses=exited)
    web.force_delete("forced")
    assert [(line["pod"], line["cause"], line["result"]) for line in lines(process, 6)] == [
        ("plain", "deleted", "clean"),
        ("drained", "evicted", "lost"),
        ("squeezed", "node", "killed"),
        ("probed", "restarted", "error"),
        ("done", "exited", "clean"),
        ("forced", "deleted", "unseen"),
    ]


def test_a_pod_that_only_loses_its_label_has_not_stopped(api, web, watch):
    web.add("relabelled")
    process = watch("-l", "app=web")
    api.delete("pods", api.get("pods", "relabelled"))
    stop(web, "deleted")
    assert lines(process, 1)[0]["pod"] == "deleted"
    assert {call.query["labelSelector"] for call in api.calls} == {"app=web"}


def test_a_restart_of_the_api_server_loses_nothing(api, web, watch):
    port = free_port()
    process = watch(f"--metrics-port=127.0.0.1:{port}")
    stop(web, "before")
    process.wait_for_line("before")
    api.fault = lambda _: hang_up
    api.cut_watches()
    stop(web, "during", 137, GRACE)
    process.wait_for_event("unknown")
    assert "\nebbtide_watch_up 0\n" in fetch(port)
    # While it starts, it has no roles, and then no cache.
    faults = {"list": [text("{}", 403)], "watch": [text("", 429, Retry_After=1), text("{}", 403)]}
    api.fault = lambda call: faults[call.verb].pop() if faults.get(call.verb) else None
    process.wait_for_line("during")
    assert "\nebbtide_watch_up 1\n" in fetch(port)
    assert [line["result"] for line in lines(process, 2)] == ["clean", "killed"]


def test_a_410_is_one_gap_and_no_pod_is_reported_twice(api, web, watch):
    web.add("kept")
    web.add("missed")
    process = watch()
    web.begin_stop("kept")
    exited = [{"name": "main", "state": {"terminated": {"exitCode": 0}}}]
    web.set_status("kept", phase="Succeeded", containerStatuses=exited)
    process.wait_for_line("kept")
    with api.changed:
        web.begin_stop("missed")
        web.end("missed")
        web.add("newer")
        api.cut_watches(forget_events=True)
    process.wait_for_line("missed")
    web.force_delete("kept")
    stop(web, "later")
    _, gap, missed, later = lines(process, 4)
    assert (gap["kind"], gap["since"] <= gap["time"]) == ("ebbtide.gap", True)
    assert (missed["result"], later["pod"]) == ("unseen", "later")


def test_a_rotated_token_is_used(api, web, watch, folder):
    (folder / "token").write_text("first")
    process = watch("--token-file", folder / "token")
    sent = []

    def refuse(handler):
        sent.append(handler.headers["Authorization"])
        (folder / "token").write_text("second")
        text("{}", 401)(handler)

    api.fault = lambda _: None if "Bearer second" in sent else refuse
    api.cut_watches()
    stop(web, "old")
    assert (lines(process, 1)[0]["result"], sent[0]) == ("clean", "Bearer first")


def test_a_role_without_watch_is_an_error_that_names_the_verb(api, call):
    api.forbidden.add("watch")
    assert 'verb "watch"' in call([binary(), "stops", "watch", "--server", api.url], 1).stderr


def test_a_bad_stop_leaves_one_event_on_its_workload(api, web, watch):
    process = watch()
    stop(web, "fine", owner="other")
    for name in ("first", "second"):
        stop(web, name, 137, GRACE)
    stop(web, "cutting", owner="cart", message=LOST)
    wait_until(lambda: len(api.created) >= 2, "the Events")
    lines(process, 4)
    subjects = {each["reason"]: each["involvedObject"] for each in api.created}
    assert [(subjects[r]["name"], subjects[r]["uid"]) for r in ("PodKilled", "RequestsLost")] == [
        ("web", "web"),
        ("cart", ""),  # Its ReplicaSet does not exist.
    ]
    assert [each["type"] for each in api.created] == ["Warning"] * 2


def test_a_role_without_events_is_mentioned_once(api, web, watch):
    api.forbidden.add("create")
    process = watch()
    for name in ("a", "b"):
        stop(web, name, 137, GRACE, owner=name)
    wait_until(lambda: api.count("create", "events") == 2, "both tries")
    stop(web, "c")
    lines(process, 3)
    (warning,) = process.events("no_event")
    assert 'verb "create" on resource "events"' in warning["message"]


def test_promtool_accepts_a_large_page_of_metrics_despite_idle_clients(
    web, watch, call, keep, folder
):
    port = free_port()
    process = watch(f"--metrics-port=127.0.0.1:{port}")
    for number in range(300):
        stop(web, f"pod-{number}", owner=f"app-{number}")
    stop(web, "odd", owner='a"b\\c')
    stop(web, "last", seconds=10, message=LOST)
    process.wait_for_line('"last"')
    for _ in range(20):
        keep(socket.create_connection(("127.0.0.1", port)))
    page = fetch(port)
    (folder / "page").write_text(page)
    with (folder / "page").open() as saved:
        call(["promtool", "check", "metrics"], stdin=saved)
    labels = 'namespace="shop",workload="deployment/web"'
    assert {
        f'ebbtide_stops_total{{{labels},result="lost"}} 1',
        f"ebbtide_requests_cut_total{{{labels}}} 3",
        f'ebbtide_traffic_ended_seconds_bucket{{{labels},le="1"}} 0',
        f'ebbtide_traffic_ended_seconds_bucket{{{labels},le="2"}} 1',
        f"ebbtide_stop_duration_seconds_sum{{{labels}}} 10.04",
    } <= set(page.splitlines())
    assert fetch(port, "/ready") == "ready\n"


def test_it_is_not_ready_before_its_first_list(api, start):
    api.fault = lambda _: hang_up
    port = free_port()
    options = ["--server", api.url, f"--metrics-port=127.0.0.1:{port}"]
    start([binary(), "stops", "watch", *options]).wait_for_line("trying again")
    with pytest.raises(urllib.error.HTTPError, match="503"):
        fetch(port, "/ready")


def test_the_report_reads_what_the_watcher_logs(web, watch, call, folder):
    process = watch()
    for number in range(12):
        stop(web, f"web-{number}", seconds=10, message=message())
    lines(process, 12)
    (folder / "log").write_text(process.stderr + process.stdout)
    report = [binary(), "stops", "report", folder / "log", "--fail-on=unverified"]
    assert "in all 12 stops; `ebbtide/sleep: 3s` would save 7s" in call(report).stdout
    assert "may be missing before" in call([*report, "--since=1h"], 1).stderr


def test_a_record_outlives_a_killed_watcher(web, watch, call, folder):
    record = folder / "record"
    process = watch("--record", record)
    stop(web, "before", message=message())
    process.wait_for_line("before")
    process.signal(signal.SIGKILL)
    process.wait()
    stop(web, "meanwhile", message=message())
    gate = [binary(), "stops", "report", record, "--json", "--fail-on=unverified"]
    process = watch("--record", record)
    result = json.loads(call(gate).stdout)
    assert (result["stops"], result["duplicates"], result["gaps"]) == (2, 0, 0)
    assert lines(process, 1)[0]["pod"] == "meanwhile"


def test_a_loss_that_nobody_scraped_is_shown_by_the_next_watcher(web, watch, folder):
    process = watch("--record", folder / "record")
    stop(web, "cutting", message=LOST)
    (line,) = lines(process, 1)
    port = free_port()
    watch("--record", folder / "record", f"--metrics-port=127.0.0.1:{port}")
    labels = 'namespace="shop",workload="deployment/web"'
    seconds = int(datetime.fromisoformat(line["time"]).timestamp())
    assert {
        f'ebbtide_last_fault_timestamp_seconds{{{labels},fault="lost"}} {seconds}',
        f'ebbtide_stops_total{{{labels},result="lost"}} 0',
    } <= set(fetch(port).splitlines())


def test_a_watcher_whose_record_takes_no_more_says_that_it_is_down(watch, folder):
    port = free_port()
    process = watch("--record", folder / "record", f"--metrics-port=127.0.0.1:{port}")
    heartbeat = folder / "record/heartbeat.json"
    wait_until(heartbeat.exists, "a heartbeat")
    (draft := folder / "record/.heartbeat").mkdir()
    process.wait_for_event("record")
    assert "\nebbtide_watch_up 0\n" in fetch(port)
    draft.rmdir()
    wait_until(lambda: "\nebbtide_watch_up 1\n" in fetch(port), "the next heartbeat")


def test_a_record_that_cannot_be_written_is_named(api, call, folder):
    words = ["stops", "watch", "--server", api.url, "--record", folder / "no/such"]
    assert "no/such: No such file" in call([binary(), *words], 1).stderr


def test_a_reader_that_is_behind_holds_up_nothing_and_misses_nothing(api, web, start, folder):
    os.mkfifo(folder / "pipe")
    port = free_port()
    words = [binary(), "stops", "watch", "--server", api.url, f"--metrics-port=127.0.0.1:{port}"]
    process = start(["sh", "-c", 'exec "$@" >pipe', "sh", *words], cwd=folder)
    with (folder / "pipe").open() as pipe:
        process.wait_for_line("watching")
        for number in range(200):
            stop(web, f"web-{number}", message=message())
        wait_until(lambda: 'result="clean"} 200' in fetch(port), "all the stops")
        stops = (line for line in map(json.loads, pipe) if "pod" in line)
        assert [next(stops)["pod"] for _ in range(200)] == [f"web-{n}" for n in range(200)]


def test_the_alert_rules(call):
    call(["promtool", "test", "rules", ROOT / "tests/process/alerts_test.yaml"])
