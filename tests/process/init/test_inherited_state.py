"""Whatever state ebbtide is started in, it works, and its child starts clean."""

import fcntl
import os
import signal
import socket

import psutil
import pytest

from support.binary import binary, ebbtide
from support.inits import SELF_REPORT, STOPPABLE, forwarded, ready, report_of, without
from support.namespaces import LOOPBACK
from support.native import is_static_build
from support.ports import free_port
from support.recorder import received, recorder, wait_ready
from support.waiting import wait_until

SPOILED = ["env", "--ignore-signal", "--block-signal"]
"""Starts a command with every signal ignored and blocked."""

MASKS = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]


def activated(listener):
    """The words that hand over `listener` as systemd does. It must be in `pass_fds`."""
    move = f"exec 9<&{listener.fileno()}- 3<&9-"
    return ["bash", "-c", f'{move}; LISTEN_FDS=1 LISTEN_PID=$$ exec "$@"', "-"]


def test_the_child_has_no_signal_blocked_or_ignored(init, call):
    def masks(command):
        return [int(word, 16) for word in call([*SPOILED, *command]).stdout.split()[1::2]]

    assert all(masks(MASKS))
    assert masks([*init, "--", *MASKS]) == [0, 0]


def test_signals_that_were_ignored_are_forwarded_and_stop_it(init, container):
    process = container([*SPOILED, *init, "--", *STOPPABLE])
    wait_ready(process)
    assert forwarded(process, signal.SIGHUP) == ["HUP"]
    process.signal(signal.SIGTERM)
    assert process.wait() == 7


def test_a_stop_request_from_before_the_start_is_not_lost(init, call):
    pending = ["env", "--block-signal=TERM", "bash", "-c", 'kill $$; exec "$@"', "-"]
    call([*pending, *init, "--", "sleep", 60], 143)


def test_a_helper_program_starts_clean_and_its_status_is_seen(call):
    counter = "grep -cE '^Sig(Blk|Ign):[[:space:]]0+$' /proc/self/status"
    assert call([*SPOILED, *ebbtide("count", "--count-exec", counter)]).stdout == "2\n"


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_does_not_become_one_of_our_descriptors(closed, start):
    port = free_port()
    command = ebbtide("run", "--ready-port", f"127.0.0.1:{port}", "--", "sleep", 60)
    process = start(["sh", "-c", f'exec "$@" {closed}', "-", *command])
    LOOPBACK.wait_for_port(port)
    (child,) = wait_until(psutil.Process(process.pid).children, "the child")
    wait_until(lambda: child.name() == "sleep", "its exec")
    for pid in (process.pid, child.pid):
        for stream in range(3):
            target = os.path.realpath(f"/proc/{pid}/fd/{stream}")
            assert "socket:" not in target and "anon_inode:" not in target
    process.signal(signal.SIGTERM)
    assert process.wait() == 143


def test_it_runs_with_every_stream_closed(init, call):
    call(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "-", *init, "--", "sh", "-c", "exit 7"], 7)


@pytest.mark.parametrize("limit", [4, 5, 6, 8])
def test_a_low_descriptor_limit_does_not_keep_the_signal_from_the_child(limit, container, keep):
    if not is_static_build():
        pytest.skip("the dynamic loader needs descriptors")
    port = free_port()
    child = ["prlimit", "--nofile=256", *STOPPABLE]
    command = ebbtide("run", "--deadline", "300ms", "--", *child, "--listen", port)
    process = container(["prlimit", f"--nofile={limit}:256", *command])
    wait_ready(process)
    keep(LOOPBACK.connect(port))
    process.signal(signal.SIGTERM)
    assert process.wait() == 7
    assert received(process) == ["TERM"]
    assert process.summary["outcome"] in ("deadline", "unknown")


def test_the_child_has_none_of_our_descriptors(call, folder):
    options = ["--ready-port", f"127.0.0.1:{free_port()}", "--mark-file", folder / "mark"]
    options += ["--url", f"http://127.0.0.1:{free_port()}/"]
    assert report_of(call(ebbtide("run", *options, "--", *SELF_REPORT))).descriptors == [0, 1, 2]


def test_a_passed_socket_reaches_the_child_with_its_pid(init, call):
    with LOOPBACK.listen() as listener:
        command = [*activated(listener), *init, "--", *SELF_REPORT]
        child = report_of(call(command, pass_fds=[listener.fileno()]))
    assert child.descriptors == [0, 1, 2, 3]
    assert child.environment["LISTEN_PID"] == str(child.pid)
    assert child.environment["LISTEN_FDS"] == "1"


def test_a_listen_pid_that_names_someone_else_is_left_alone(init, call):
    child = report_of(call([*init, "--", *SELF_REPORT], env={"LISTEN_PID": os.getpid()}))
    assert child.environment["LISTEN_PID"] == str(os.getpid())


@pytest.mark.parametrize("calls", [[], ["close_range"]], ids=["close_range", "old kernel"])
def test_a_passed_socket_closes_when_the_child_closes_it(calls, start):
    with LOOPBACK.listen() as listener:
        port = listener.getsockname()[1]
        child = ["sh", "-c", 'exec "$@" 3<&-', "-", *recorder()]
        command = [*activated(listener), binary(), "run", "--", *child]
        process = start(
            [*(without(*calls) if calls else []), *command], pass_fds=[listener.fileno()]
        )
    wait_ready(process)
    wait_until(lambda: not LOOPBACK.accepts(port), "the port to close")


def test_a_passed_socket_is_drained_and_no_helper_gets_it(start, network):
    with network.listen() as listener:
        port = listener.getsockname()[1]
        options = ["--notify-exec", "sh -c 'test -e /dev/fd/3 || echo helper has no socket'"]
        command = [*activated(listener), *ebbtide("run", *options, "--", *STOPPABLE)]
        process = start(command, inside=network, pass_fds=[listener.fileno()])
    wait_ready(process)
    process.signal(signal.SIGTERM)
    assert process.wait() == 7
    assert process.wait_for_event("ports")["ports"] == [port]
    assert "\nhelper has no socket\n" in f"\n{process.stderr}"


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_the_flags_of_shared_descriptors_never_change(kind, blocking, start, request):
    pairs = {
        "pipe": os.pipe,
        "socket": lambda: [end.detach() for end in socket.socketpair()],
        "terminal": os.openpty,
    }
    reader, shared = pairs[kind]()
    request.addfinalizer(lambda: [os.close(end) for end in (reader, shared)])
    os.set_blocking(shared, blocking)
    flags = fcntl.fcntl(shared, fcntl.F_GETFL)
    command = ebbtide("run", "--", *recorder("--exit-on", "USR1"))
    process = start(command, stdin=shared, stderr=shared)
    child = ready(process)
    process.signal(signal.SIGTERM)
    process.wait_for_line("child got TERM")
    assert b"plan" in os.read(reader, 4096)
    assert fcntl.fcntl(shared, fcntl.F_GETFL) == flags
    child.send_signal(signal.SIGUSR1)
    assert process.wait() == 0
    assert fcntl.fcntl(shared, fcntl.F_GETFL) == flags
