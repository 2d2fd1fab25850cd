"""`rollout wait`, its watch and --verify, against a stand-in for an API server."""

import json
import time
from itertools import pairwise

import pytest

from support.api_server import ApiServer
from support.binary import binary
from support.deployment_stand_in import GRACE, Deployment, message
from support.page import hang, hang_up, text
from support.waiting import stays, wait_until

CLEAN = "drained after 3.1s: verdict clean; 0 connections left"
LOST = "deadline after 3.1s: verdict lost (requests_cut), 3 requests cut; 0 connections left"
COMPLETE = "deployment/web: 1 pod available"


@pytest.fixture
def api(keep):
    return keep(ApiServer())


@pytest.fixture
def web(api):
    return Deployment(api)


@pytest.fixture
def wait(api, web, start):
    """Starts the wait with these old pods terminating, and returns when it has seen them."""

    def start_wait(pods, *options):
        for pod in pods:
            web.add(pod)
            web.begin_stop(pod)
        words = ["rollout", "wait", "deploy/web", "--json", "--log-format=json"]
        process = start([binary(), *words, "--server", api.url, *options])
        process.wait_for_event("progress", terminating=len(pods))
        return process

    return start_wait


def result(process, status):
    assert process.wait() == status, process
    return json.loads(process.stdout)


def results(process, status):
    return {pod["name"]: pod["result"] for pod in result(process, status)["ended"]}


def test_each_ending_is_reported_and_the_bad_ones_fail_the_wait(web, wait):
    process = wait(["fine", "plain", "stubborn", "cutting", "forced"], "--verify")
    web.end("fine", message=CLEAN)
    web.end("plain")
    web.end("stubborn", 137, GRACE)
    web.end("cutting", message=LOST)
    web.force_delete("forced")
    web.complete()
    done = result(process, 1)
    fields = ["result", "exit_code", "killed", "seconds", "verdict", "doubts", "requests_cut"]
    assert {pod["name"]: [pod[field] for field in fields] for pod in done["ended"]} == {
        "fine": ["clean", 0, False, 3, "clean", [], 0],
        "plain": ["clean", 0, False, 3, None, [], None],
        "stubborn": ["killed", 137, True, GRACE, None, [], None],
        "cutting": ["lost", 0, False, 3, "lost", ["requests_cut"], 3],
        "forced": ["unseen", None, None, None, None, [], None],
    }
    assert (done["outcome"], done["results"]["clean"]) == ("failed", 2)
    assert "1 unseen (forced), 1 lost (cutting), 1 killed (stubborn)" in process.summary["message"]
    assert len(process.events("pod_ended")) == 5


def test_without_the_flag_a_killed_pod_changes_nothing(web, wait):
    process = wait(["stubborn"])
    web.end("stubborn", 137, GRACE)
    web.complete()
    assert result(process, 0).keys().isdisjoint({"ended", "results"})


def test_another_workloads_pod_is_not_judged(web, wait):
    process = wait(["ours"], "--verify")
    web.add("theirs", owner="other")
    web.begin_stop("theirs")
    web.end("theirs", 137, GRACE)
    web.end("ours")
    web.complete()
    assert results(process, 0) == {"ours": "clean"}


def test_a_killed_pod_counts_for_more_than_a_time_out(web, wait):
    process = wait(["slow", "stubborn"], "--verify", "--timeout=3s")
    web.end("stubborn", 137, GRACE)
    done = result(process, 1)
    assert [pod["name"] for pod in done["pods"] + done["ended"]] == ["slow", "stubborn"]


def test_a_pod_that_a_finalizer_has_kept_since_an_earlier_rollout_is_not_counted(web, wait):
    web.add("earlier")
    web.begin_stop("earlier")
    killed = [{"name": "main", "state": {"terminated": {"exitCode": 137}}}]
    web.set_status("earlier", phase="Failed", containerStatuses=killed)
    process = wait(["old"], "--verify")
    web.force_delete("earlier")
    web.end("old")
    web.complete()
    assert results(process, 0) == {"old": "clean"}


@pytest.mark.parametrize(
    ("fail_on", "ending", "status"),
    [
        ("unverified", {}, 1),
        ("unverified", {"message": CLEAN}, 0),
        ("killed, unsure", {"message": message("unsure", doubts=["no_lull"])}, 1),
        ("killed", {"message": LOST}, 0),
        ("Error", {"code": 1}, 1),
    ],
)
def test_fail_on_chooses_what_fails_the_wait(fail_on, ending, status, web, wait):
    process = wait(["old"], "--fail-on", fail_on)
    web.end("old", **ending)
    web.complete()
    assert [*results(process, status)] == ["old"]


def test_a_wait_that_starts_too_late_is_unverified(api, web, call):
    web.complete()
    words = [binary(), "rollout", "wait", "deploy/web", "--server", api.url]
    call([*words, "--verify"])
    assert "none was verified" in call([*words, "--fail-on=unverified"], 1).stderr
    assert "did you mean killed" in call([*words, "--fail-on=kiled"], 2).stderr


@pytest.mark.parametrize(
    "choice", [["deploy/web", "deploy/api", "deployment/web"], ["-l", "a=b"], ["deploy", "-la=b"]]
)
def test_several_workloads_are_all_waited_for(choice, api, web, start):
    other = Deployment(api, name="api")
    for deployment, pod in [(web, "web-1"), (other, "api-1")]:
        deployment.add(pod)
        deployment.begin_stop(pod)
    options = ["--verify", "--json", "--log-format=json", "--server", api.url]
    process = start([binary(), "rollout", "wait", *choice, *options])
    for name in ("deployment/web", "deployment/api"):
        process.wait_for_event("progress", workload=name, terminating=1)
    web.end("web-1")
    web.complete()
    process.wait_for_event("progress", workload="deployment/web", message=COMPLETE)
    assert stays(lambda: process.running, 0.6)
    other.end("api-1", 137, GRACE)
    other.complete()
    assert results(process, 1) == {"web-1": "clean", "api-1": "killed"}
    assert [each["complete"] for each in json.loads(process.stdout)["workloads"]] == [True, True]


def test_a_selector_that_matches_nothing_fails(api, call):
    words = [binary(), "rollout", "wait", "--server", api.url]
    assert "no workload" in call([*words, "-l", "app=typo"], 1).stderr
    assert "leave out NAME" in call([*words, "-l", "a=b", "deploy/web"], 2).stderr
    assert "KIND/NAME is missing" in call(words, 2).stderr


def test_watches_that_deliver_nothing_lead_to_lists(api, web, wait):
    api.fault = lambda call: hang if call.verb == "watch" else None
    process = wait(["old"])
    web.end("old")
    web.complete()
    assert result(process, 0)["outcome"] == "complete"
    assert "deliver nothing" in process.wait_for_event("polling")["message"]


def test_the_last_look_does_not_trust_the_watch(api, web, wait):
    api.pods_lag = True
    process = wait(["old"], "--timeout=3s")
    web.end("old")
    web.complete()
    assert result(process, 0)["outcome"] == "complete"


THROTTLED = {"type": "ERROR", "object": {"code": 429, "details": {"retryAfterSeconds": 1}}}


@pytest.mark.parametrize(
    "reply", [text("", 429, Retry_After=1), text(json.dumps(THROTTLED))], ids=["status", "event"]
)
def test_a_throttled_watch_waits_as_it_is_told_and_misses_nothing(reply, api, web, wait):
    asked_at = []

    def throttle(call):
        if (call.verb, call.plural) != ("watch", "pods"):
            return None
        asked_at.append(time.monotonic())
        return reply if len(asked_at) <= 5 else None

    api.fault = throttle
    process = wait(["old"], "--verify")
    web.end("old", 137, GRACE)
    web.complete()
    assert results(process, 1) == {"old": "killed"}
    assert min(later - earlier for earlier, later in pairwise(asked_at)) >= 1
    assert (api.count("list", "pods"), process.events("polling")) == (1, [])


def test_while_nothing_changes_nothing_is_asked(api, web, wait):
    process = wait(["old"])

    def is_quiet():
        calls = len(api.calls)
        return stays(lambda: len(api.calls) == calls, 1.5)

    wait_until(is_quiet, "the requests to end")
    web.end("old")
    web.complete()
    assert result(process, 0)["outcome"] == "complete"
    assert api.count("list", "pods") == 1


def test_a_change_of_the_workload_alone_is_noticed(api, web, wait):
    process = wait(["old"])
    wait_until(lambda: api.count("watch", "deployments"), "the workload's watch")
    assert stays(lambda: process.running, 1.2)
    api.delete("deployments", api.get("deployments", "web"))
    assert "does not exist" in result(process, 1)["reason"]


@pytest.mark.parametrize("outage", [[], [hang_up, text("", 503)]], ids=["at once", "outage"])
def test_a_dropped_stream_is_resumed_where_it_broke(outage, api, web, wait):
    process = wait(["first", "second"], "--verify")
    web.end("first")
    process.wait_for_event("pod_ended")
    faults = list(outage)
    api.fault = lambda call: faults.pop() if faults and call.plural == "pods" else None
    with api.changed:
        api.cut_watches()
        web.end("second", 137, GRACE)
    web.complete()
    assert results(process, 1) == {"first": "clean", "second": "killed"}
    assert (len(process.events("pod_ended")), api.count("list", "pods")) == (2, 1)


def test_after_a_410_it_lists_again_and_what_it_missed_is_unseen(api, web, wait):
    process = wait(["missed", "later"], "--verify")
    wait_until(lambda: api.count("watch", "pods"), "the watch")
    with api.changed:
        web.end("missed", 137, GRACE)
        api.cut_watches(forget_events=True)
    process.wait_for_event("pod_ended", result="unseen")
    web.end("later")
    web.complete()
    assert results(process, 0) == {"missed": "unseen", "later": "clean"}
    assert api.count("list", "pods") == 2


def test_a_role_without_watch_still_works(api, web, wait):
    api.forbidden.add("watch")
    process = wait(["old"], "--verify")
    assert 'verb "watch" on resource "pods"' in process.wait_for_event("polling")["message"]
    web.end("old")
    web.complete()
    assert results(process, 0) == {"old": "unseen"}
    assert api.count("watch", "pods") == 1


@pytest.mark.parametrize("reply", [text("", 502), text('{"kind":"PodList"}')], ids=["502", "list"])
def test_a_gateway_that_breaks_every_watch_leads_to_lists(reply, api, web, wait):
    api.fault = lambda call: reply if call.verb == "watch" else None
    process = wait(["old"])
    web.end("old")
    web.complete()
    assert result(process, 0)["outcome"] == "complete"
    assert len(process.events("polling")) == 1


def test_a_lagging_watch_does_not_pass_an_old_pod_for_a_new_one(api, web, wait):
    web.add("old")
    process = wait([])
    api.pods_lag = True
    web.begin_stop("old")
    web.complete()
    process.wait_for_line("old is still to stop")
    api.pods_lag = False
    process.wait_for_event("progress", terminating=1)
    web.end("old")
    assert result(process, 0)["outcome"] == "complete"


def test_a_server_that_goes_away_during_the_watch_is_unknown(api, wait):
    process = wait(["old"], "--timeout=3s")
    api.fault = lambda _: hang_up
    api.cut_watches()
    assert result(process, 4)["terminating"] is None
