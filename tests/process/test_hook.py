"""`drain` as a preStop hook: inside the container, and perhaps delivered twice."""

import fcntl
import os
import signal
import threading

import pytest

from support.binary import KUBERNETES, ebbtide
from support.guarded import EXITS, PATIENT
from support.namespaces import IS_ROOT
from support.page import text
from support.programs import program
from support.recorder import received, recorder, wait_ready
from support.waiting import stays, wait_until

AT_ONCE = KUBERNETES | PATIENT | {"EBBTIDE_SLEEP": "0", "EBBTIDE_MAX_DELAY": "0"}
STOP = ["--pid", 1, "--signal", "TERM"]


@pytest.fixture
def shm(folder):
    """The pod's /dev/shm, which outlives its containers."""
    (folder / "shm").mkdir()
    return folder / "shm"


@pytest.fixture
def life(container, network, shm):
    """Starts one life of a container whose PID 1 is a recorder on port 8080."""

    def start_life(*options, setup=f"mount -n --bind {shm} /dev/shm"):
        pod = container(recorder("--listen", 8080, *options), network=network, setup=setup)
        wait_ready(pod)
        return pod

    return start_life


@pytest.fixture
def hook(start):
    def start_hook(pod, *options, via=()):
        command = [*via, *ebbtide("drain", *options)]
        return start(command, AT_ONCE, inside=pod)

    return start_hook


def is_signalled(pod, times):
    pod.wait_for_line("child got TERM", times)
    return stays(lambda: received(pod) == ["TERM"] * times)


def test_a_bare_hook_drains_whatever_listens(life, hook, network, keep):
    pod = life()
    client = keep(network.connect(8080))
    drain = hook(pod)
    drain.wait_for_event("count", count=1)
    assert drain.events("ports")[0]["ports"] == [8080]
    assert stays(lambda: drain.running)
    client.close()
    assert drain.wait() == 0
    assert received(pod) == []


def test_its_log_is_in_the_containers(life, hook):
    pod = life()
    drain = hook(pod)
    assert drain.wait() == 0
    pod.wait_for_line('"event":"summary"')
    assert [line.text for line in pod.lines[1:]] == [line.text for line in drain.lines]


def test_outside_kubernetes_pid_1s_output_is_left_alone(life, call):
    pod = life()
    assert call(ebbtide("drain", "--port", 8080), inside=pod).summary
    assert stays(lambda: len(pod.lines) == 1, 0.2)


def test_it_outwaits_the_exit_timeout_since_term_would_follow(life, hook):
    pod = life()
    drain = hook(pod, *STOP, "--deadline", "0.2s", "--exit-timeout", "0.1s")
    assert is_signalled(pod, 1)
    assert stays(lambda: drain.running)


def test_hooks_delivered_at_once_signal_once(life, hook):
    pod = life()
    drains = [hook(pod, *STOP) for _ in range(4)]
    wait_until(lambda: sum(bool(d.events("joined")) for d in drains) == 3, "three hooks to join")
    assert is_signalled(pod, 1)
    assert all(drain.running for drain in drains)


def test_a_hook_delivered_after_the_first_was_killed_does_not_signal_again(life, hook):
    pod = life()
    first = hook(pod, *STOP)
    assert is_signalled(pod, 1)
    first.close()
    second = hook(pod, *STOP)
    second.wait_for_event("joined")
    assert is_signalled(pod, 1)
    assert second.running


def test_a_second_hook_signals_if_the_first_died_before_it_could(life, hook, network, keep):
    pod = life()
    client = keep(network.connect(8080))
    first = hook(pod, *STOP)
    first.wait_for_event("count", count=1)
    second = hook(pod, *STOP)
    second.wait_for_event("plan")
    first.close()
    client.close()
    assert is_signalled(pod, 1)


def test_a_hook_killed_between_its_claim_and_its_signal_blocks_no_other(life, hook, shm):
    pod = life()
    assert hook(pod, *STOP, via=program("killed_at_signal")).wait() == -signal.SIGSYS
    assert list(shm.iterdir())
    assert received(pod) == []
    hook(pod, *STOP).wait_for_line("taking over")
    assert is_signalled(pod, 1)
    hook(pod, *STOP).wait_for_event("joined")
    assert is_signalled(pod, 1)


def test_a_hook_that_found_the_claim_held_signals_when_its_holder_dies(life, hook, shm):
    pod = life()
    hook(pod, *STOP, via=program("killed_at_signal")).wait()
    (claim,) = shm.iterdir()
    with claim.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        hook(pod, *STOP).wait_for_event("joined")
        assert stays(lambda: received(pod) == [])
    assert is_signalled(pod, 1)


@pytest.mark.parametrize("target", [[], ["--pid", 1]], ids=["no target", "target"])
def test_two_hooks_make_a_stop_call_once(target, life, hook, serve, network):
    def reply_when_told(handler):
        may_reply.wait()
        text("")(handler)

    may_reply = threading.Event()
    page = serve(reply_when_told, network.listen(9000))
    options = [*target, "--port", 8080, "--stop-url", page.url, "--probe-timeout", "1m"]
    pod = life()
    hook(pod, *options)
    wait_until(lambda: page.requests, "the first hook's call")
    second = hook(pod, *options)
    second.wait_for_event("phase", phase="call")
    assert stays(lambda: len(page.requests) == 1)
    may_reply.set()
    second.wait_for_event("joined")
    assert len(page.requests) == 1


def test_another_stop_call_is_not_taken_for_one_that_was_made(life, hook, serve, network):
    page = serve(text(""), network.listen(9000))
    pod = life()
    for body, calls in [("pause", 1), ("quit", 2), ("pause", 2)]:
        options = ["--pid", 1, "--wait-for", "nothing", "--stop-url", page.url, "--stop-data", body]
        assert hook(pod, *options).wait() == 0
        assert len(page.requests) == calls


def test_a_failed_stop_call_is_left_at_once_for_the_next_hook(life, hook, serve, network):
    page = serve(text("", 500), network.listen(9000))
    options = [*STOP, "--port", 8080, "--order", "signal-first", "--stop-url", page.url]
    pod = life()
    with network.connect(8080):
        first = hook(pod, *options)
        first.wait_for_event("phase", phase="count")
        page.reply = text("")
        second = hook(pod, *options)
        second.wait_for_event("phase", phase="count")
        assert first.running
        assert len(page.requests) == 2
        assert second.events("stop_call") == []


def record_of(pod, pid, start_time=None):
    """The name that version 0.1.0 gives to the record of a process in the container."""
    namespace = os.stat(f"/proc/{pod.pid}/ns/pid").st_ino
    with open(f"/proc/{pod.pid}/stat") as stat:
        start_time = start_time or stat.read().split()[21]
    return f"ebbtide-1-{os.geteuid()}-{namespace}-{pid}-{start_time}"


@pytest.mark.parametrize("content", ["--pid 1", ""])
def test_a_record_in_the_first_releases_format_means_signalled(content, life, hook, shm):
    pod = life()
    (shm / record_of(pod, 1)).write_text(content)
    hook(pod, *STOP).wait_for_event("joined")
    assert stays(lambda: received(pod) == [])


def test_drain_removes_a_stale_record_and_count_does_not(life, hook, call, shm):
    pod = life()
    stale = shm / record_of(pod, 4242, start_time=1)
    stale.write_text("--pid 4242")
    call(ebbtide("count", "--pid", 1), inside=pod)
    assert stale.exists()
    assert hook(pod, "--pid", 1).wait() == 0
    assert not stale.exists()


def test_both_hooks_return_when_the_backend_exits(life, hook, backend):
    pod = life()
    server = backend("--exit-on", "USR1", name="server", inside=pod)
    options = ["--process", "server", "--signal", "TERM"]
    first = hook(pod, *options)
    server.wait_for_line("got TERM")
    second = hook(pod, *options)
    second.wait_for_event("joined")
    hook(pod, "--process", "server", "--signal", "USR1", "--resend")
    assert (first.wait(), second.wait()) == (0, 0)


def test_resend_signals_again(life, hook):
    pod = life()
    hook(pod, *STOP)
    assert is_signalled(pod, 1)
    hook(pod, *STOP, "--resend")
    assert is_signalled(pod, 2)


def test_the_record_of_an_earlier_life_spares_no_signal(life, hook, shm):
    for _ in range(2):
        pod = life()
        hook(pod, *STOP)
        assert is_signalled(pod, 1)
        assert list(shm.iterdir())
        pod.signal(signal.SIGKILL)
        pod.wait()


def test_each_container_of_a_pod_has_its_own_record(life, hook, container, shm):
    pod = life()
    sidecar = container(recorder(), setup=f"mount -n --bind {shm} /dev/shm")
    wait_ready(sidecar)
    for each in (pod, sidecar):
        hook(each, *STOP, "--count-exec", "echo 0")
        assert is_signalled(each, 1)


def test_with_no_usable_record_it_warns_and_signals(life, hook):
    pod = life(setup="mount -n -o remount,ro /dev/shm")
    drain = hook(pod, *STOP)
    assert is_signalled(pod, 1)
    assert "/dev/shm" in drain.events("record", level="warn")[0]["message"]


def replace_by_link(record, folder):
    record.rename(folder / "elsewhere")
    record.symlink_to(folder / "elsewhere")


def give_away(record, _):
    if not IS_ROOT:
        pytest.skip("needs two users")
    os.chown(record, 4242, 4242)


@pytest.mark.parametrize("spoil", [replace_by_link, give_away])
def test_a_record_that_is_not_our_own_file_is_not_believed(spoil, life, hook, shm, folder):
    pod = life()
    first = hook(pod, *STOP)
    assert is_signalled(pod, 1)
    first.close()
    (record,) = shm.iterdir()
    before = record.read_bytes()
    spoil(record, folder)
    second = hook(pod, *STOP)
    assert is_signalled(pod, 2)
    assert second.events(level="warn")
    assert record.read_bytes() == before


def test_no_record_outlasts_a_finished_drain(life, hook, backend, shm):
    pod = life()
    backend(*EXITS, name="server", inside=pod)
    assert hook(pod, "--process", "server", "--signal", "TERM").wait() == 0
    assert list(shm.iterdir()) == []


def test_a_hook_under_the_wrapper_warns(container, network, hook):
    pod = container(ebbtide("run", "--", *recorder()), KUBERNETES, network)
    wait_ready(pod)
    hook(pod).wait_for_line("grace period twice")
