"""The sleep as a floor, and what the summary says, in a pod with a probe and a scraper.

The server is a stand-in that dies at its signal. test_never_worse.py has real ones.
"""

import json
import signal
import time

import pytest

from support.binary import KUBERNETES, ebbtide
from support.clients import Arrivals
from support.inits import without_netlink
from support.namespaces import Container, Network
from support.process import Process
from support.programs import program
from support.waiting import stays, wait_until

PORT = 8080
NODE, SCRAPER, BALANCER, OTHER_BALANCER = (f"10.0.0.{number}" for number in range(1, 5))
AUTO = ["--preset", "auto"]


class Client:
    """One connection to scripted_server.py. A request is as long as a real one."""

    def __init__(self, network, source=BALANCER, port=PORT):
        self.socket = network.connect(port, source=source)

    def send(self, pauses="0"):
        self.socket.sendall(pauses.ljust(200).encode() + b"\n")
        return self

    def receives(self, dots=1):
        return all(self.socket.recv(1) == b"." for _ in range(dots))

    def close(self):
        self.socket.close()


def served(network, source=BALANCER):
    """Whether a request on a new connection gets its answer."""
    try:
        client = Client(network, source)
        with client.socket:
            return client.send().receives()
    except ConnectionError:
        return False


@pytest.fixture
def network(keep):
    return keep(Network("ip address add 10.0.0.0/24 dev lo"))


class Stop:
    """A stop that has been asked for. The kubelet's TERM follows a hook's return."""

    def __init__(self, server: Container, drain: Process):
        self.server, self.drain = server, drain
        drain.wait_for_event("plan")
        self.began = time.monotonic()

    def pause_until(self, seconds):
        time.sleep(max(self.began + seconds - time.monotonic(), 0))

    @property
    def summary(self):
        return self.drain.summary


@pytest.fixture(params=["wrapper", "hook"])
def pod(request, container, network, start, keep):
    """Starts the server, its probe and its scraper. Returns the function that stops it."""

    def start_pod(*options, via=()):
        is_wrapped = request.param == "wrapper"
        init = [*via, *ebbtide("run", *options, "--")] if is_wrapped else ["tini", "--"]
        server = container([*init, *program("scripted_server", PORT)], KUBERNETES, network)
        server.wait_for_line("server ready")
        scraper = keep(Client(network, SCRAPER))
        keep(Arrivals(lambda: served(network, NODE), 2))
        keep(Arrivals(lambda: scraper.send().receives(), 1.5))

        def stop():
            if is_wrapped:
                server.signal(signal.SIGTERM)
                return Stop(server, server)
            hook = [*via, *ebbtide("drain", *options)]
            return Stop(server, start(hook, KUBERNETES, inside=server))

        return stop

    return start_pod


def test_an_idle_pool_a_probe_and_a_scraper_cost_neither_time_nor_the_verdict(pod, network, keep):
    begin = pod(*AUTO, "--sleep", "3s", "--grace-period", "5m")
    pool = [keep(Client(network)) for _ in range(4)]
    assert all(client.send().receives() for client in pool)
    summary = begin().summary
    assert (summary["verdict"], summary["traffic_ended"]) == ("clean", 0)
    assert 3 <= summary["signalled"] < 5
    assert {caller["peer"]: caller["periodic"] for caller in summary["late_callers"]} == {
        NODE: True,
        SCRAPER: True,
    }


def test_a_second_balancer_is_served_after_a_silence_and_measured(pod, network, keep):
    stop = pod(*AUTO, "--sleep", "9s")()
    answers, last = [], 0
    for source, since, until in [(BALANCER, 0, 1), (OTHER_BALANCER, 3, 4)]:
        stop.pause_until(since)
        while time.monotonic() < stop.began + until:
            answers.append(served(network, source))
            last = time.monotonic() - stop.began
            time.sleep(0.02)
    summary = stop.summary
    assert all(answers)
    assert summary["verdict"] == "clean"
    assert summary["traffic_ended"] == pytest.approx(last, abs=0.5)
    assert sum(summary["arrivals"]) == pytest.approx(len(answers), abs=3)
    assert "of a 9s sleep" in summary["message"]


def test_a_stream_flows_to_its_end(pod, network, keep):
    begin = pod(*AUTO, "--sleep", "2s")
    client = keep(Client(network)).send("0.1 " * 45)
    stop = begin()
    assert client.receives(45)
    client.close()
    assert stop.summary["verdict"] == "clean"
    assert stop.summary["work_ended"] > 3


def test_heartbeats_are_no_requests(pod, network, keep):
    begin = pod(*AUTO, "--sleep", "3s")
    client = keep(Client(network))
    assert client.send().receives()
    keep(Arrivals(lambda: client.socket.sendall(b"\n"), 0.7))
    summary = begin().summary
    assert (summary["outcome"], summary["verdict"]) == ("drained", "clean")


def test_a_client_that_never_leaves_is_named(pod, network, keep):
    begin = pod(*AUTO, "--sleep", "3s")
    client = keep(Client(network))
    keep(Arrivals(lambda: client.send().receives(), 0.1))
    summary = begin().summary
    assert "still_arriving" in summary["doubts"]
    assert summary["late_callers"][0] == {"peer": BALANCER, "periodic": False, "kept": True}


def test_a_request_to_a_neighbour_holds_the_whole_pod(pod, network, start, keep):
    proxy = start(program("scripted_server", 15001), inside=network)
    proxy.wait_for_line("server ready")
    begin = pod(*AUTO, "--sleep", "2s")
    client = keep(Client(network, port=15001)).send("4.5")
    stop = begin()
    assert stays(lambda: not stop.drain.events("summary"), 3)
    assert client.receives()
    assert stop.summary["verdict"] == "clean"


def test_that_netlink_is_refused_is_said_once(pod):
    stop = pod(*AUTO, "--sleep", "1s", "--deadline", "2s", via=without_netlink())()
    assert "traffic_unseen" in stop.summary["doubts"]
    assert len(stop.drain.events("netlink")) == 1


@pytest.mark.parametrize("pod", ["wrapper"], indirect=True)
def test_a_server_that_dies_during_the_sleep_has_lost_its_requests(pod, network, keep, call):
    begin = pod(*AUTO)
    for _ in range(3):
        keep(Client(network)).send("60")
    stop = begin()
    stop.pause_until(1)
    call(["sh", "-c", "kill -KILL $(cat /proc/1/task/1/children)"], inside=stop.server)
    summary = stop.summary
    assert (summary["outcome"], summary["verdict"]) == ("backend_gone", "lost")
    assert summary["requests_cut"] == 3


@pytest.mark.parametrize("pod", ["hook"], indirect=True)
@pytest.mark.parametrize(("pauses", "status"), [("0", 0), ("60", 3)], ids=["idle", "running"])
def test_only_a_running_request_fails_a_hook_at_the_deadline(pauses, status, pod, network, keep):
    begin = pod("--sleep", "1s", "--deadline", "3s")
    keep(Client(network)).send(pauses)
    stop = begin()
    assert (stop.drain.wait(), stop.summary["outcome"]) == (status, "deadline")


def test_outside_a_pod_auto_serves_while_connections_come(start, network, keep):
    run = start(ebbtide("run", *AUTO, "--", *program("scripted_server", PORT)), inside=network)
    run.wait_for_line("server ready")
    load = keep(Arrivals(lambda: served(network), 0.03))
    run.signal(signal.SIGTERM)
    time.sleep(2)
    assert all(load.results())
    assert run.summary["verdict"] == "clean"


def test_an_observing_hook_only_sleeps_and_still_measures(container, network, start, folder, keep):
    log = folder / "termination-log"
    log.touch()
    setup = (
        "mount -n -t tmpfs dev /dev; touch /dev/termination-log /dev/null\n"
        f"mount -n --bind {log} /dev/termination-log"
    )
    server = container(
        ["tini", "--", *program("scripted_server", PORT)], network=network, setup=setup
    )
    server.wait_for_line("server ready")
    keep(Client(network)).send("60")
    facts = ["--fact", "mode=observe", "--fact", "old-sleep=1"]
    assert start(ebbtide("drain", *facts), KUBERNETES, inside=server).wait(10) == 0
    fields = json.loads(wait_until(log.read_text, "the termination message").splitlines()[1])
    assert (fields["observed"], fields["sleep"], fields["verdict"]) == (True, 1, "unsure")
