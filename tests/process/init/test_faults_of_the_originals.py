"""Where ebbtide departs from the init whose name it has. Each test shows that init's fault too."""

import signal
import socket

import pytest

from support.inits import (
    SELF_REPORT,
    STOPPABLE,
    forwarded,
    original,
    ready,
    report_of,
    stand_in,
    without,
)
from support.recorder import recorder, wait_ready
from support.waiting import stays

both_names = pytest.mark.parametrize("name", ["tini", "dumb-init"])


def test_tini_hangs_if_sigchld_was_ignored(start, call, folder):
    def command(tini):
        return ["env", "--ignore-signal=CHLD", tini, "--", "sh", "-c", "echo exiting; exit 7"]

    theirs = start(command(original("tini")))
    theirs.wait_for_line("exiting")
    call(command(stand_in("tini", folder)), 7)
    assert stays(lambda: theirs.running, 1.2)  # it looks for its child once a second


def test_tini_refuses_a_closed_standard_input(call, folder):
    for tini, status in [(original("tini"), 1), (stand_in("tini", folder), 0)]:
        call(["sh", "-c", 'exec "$0" true <&-', tini], status)


@pytest.mark.parametrize(("name", "inherited"), [("tini", "TERM"), ("dumb-init", "RTMAX")])
def test_both_pass_on_an_ignored_signal(name, inherited, call, folder):
    def is_clean(init):
        spoil = ["env", "--default-signal", f"--ignore-signal={inherited}"]
        ignored = call([*spoil, init, "grep", "SigIgn", "/proc/self/status"]).stdout.split()[1]
        return int(ignored, 16) == 0

    assert not is_clean(original(name))
    assert is_clean(stand_in(name, folder))


@both_names
def test_both_break_socket_activation(name, call, folder):
    def is_for_the_child(init):
        child = report_of(
            call(["sh", "-c", 'LISTEN_PID=$$ exec "$@"', "-", init, "--", *SELF_REPORT])
        )
        return child.environment["LISTEN_PID"] == str(child.pid)

    assert not is_for_the_child(original(name))
    assert is_for_the_child(stand_in(name, folder))


@both_names
def test_both_hold_a_descriptor_that_the_child_has_closed(name, start, keep, folder):
    def reader_of(init):
        ours, passed = socket.socketpair()
        with passed:
            child = ["bash", "-c", f'exec "$@" {passed.fileno()}>&-', "-", *recorder()]
            process = start([init, "--", *child], pass_fds=[passed.fileno()])
        wait_ready(process)
        forwarded(process)
        ours.setblocking(False)
        return keep(ours)

    with pytest.raises(BlockingIOError):
        reader_of(original(name)).recv(1)
    assert reader_of(stand_in(name, folder)).recv(1) == b""


def test_tini_exits_when_a_kill_is_denied(container, folder):
    def signalled(tini):
        denied = without("kill", "pidfd_send_signal", error="EPERM")
        process = container([*denied, tini, "--", *STOPPABLE])
        child = ready(process)
        process.signal(signal.SIGHUP)
        process.wait_for_line("Operation not permitted")
        return process, child

    assert signalled(original("tini"))[0].wait() == 1
    ours, child = signalled(stand_in("tini", folder))
    child.terminate()
    assert ours.wait() == 7


def test_tini_dies_of_an_abort_that_was_meant_for_the_child(start, folder):
    theirs = start(["prlimit", "--core=0", original("tini"), "--", *recorder()], cwd=folder)
    ours = start([stand_in("tini", folder), "--", *recorder()])
    wait_ready(theirs)
    wait_ready(ours)
    theirs.signal(signal.SIGABRT)
    assert theirs.popen.wait() == -signal.SIGABRT
    assert forwarded(ours, signal.SIGABRT) == ["ABRT"]
