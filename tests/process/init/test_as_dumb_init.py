"""dumb-init's flags, variables, defaults and exit codes, on Debian's dumb-init and on ebbtide."""

import signal

import psutil
import pytest

from support.inits import (
    SELF_REPORT,
    all_received,
    family,
    forwarded,
    is_stopped,
    ready,
    report_of,
)
from support.recorder import recorder, wait_ready
from support.waiting import wait_until

MODES = [
    ([], {}, True),
    ([], {"DUMB_INIT_SETSID": ""}, True),
    ([], {"DUMB_INIT_SETSID": "00"}, True),
    ([], {"DUMB_INIT_SETSID": "0"}, False),
    (["-c"], {"DUMB_INIT_SETSID": "1"}, False),
    (["--single-child"], {}, False),
    (["--s"], {}, False),
]
"""Flags, variables, and whether the child gets a session of its own."""


@pytest.fixture
def start_family(start, request):
    """Starts an init over `family`. Its new session is beyond the reach of the usual clean-up."""

    def start_and_wait(command, env=None, options=()):
        process = start([*command, *family(*options)], env)
        child, worker = ready(process), ready(process, "worker")
        request.addfinalizer(worker.kill)
        return process, child, worker

    return start_and_wait


def test_help_and_version_go_to_standard_error(dumb_init, call):
    shown = {
        "--rewrite": ["-h", "--help", "--he"],
        "dumb-init v1.2.5": ["-V", "--version", "--vers"],
    }
    for words, flags in shown.items():
        for flag in flags:
            process = call([dumb_init, flag, "false"])
            assert words in process.stderr
            assert process.stdout == ""


def test_a_usage_error_is_status_1_and_starts_nothing(dumb_init, call):
    wrong = [["-x"], ["-g"], ["--nonsense"], ["--ver"], ["--verbose=1"]]
    rules = ["", "15", "15:", ":3", "0:3", "32:3", "15:32", "15:-1", "TERM:QUIT", "15 :3"]
    wrong += [["-r", rule] for rule in rules]
    no_command = [[], ["--"], ["-c"], ["-r"], ["--rewrite"]]
    for arguments in [[*flags, "echo", "started"] for flags in wrong] + no_command:
        process = call([dumb_init, *arguments], 1)
        assert process.stderr
        assert process.stdout == ""


def test_a_program_that_cannot_start_is_status_2(dumb_init, call, folder):
    for program in ["no-such", "", folder, "/dev/null/x"]:
        assert str(program) in call([dumb_init, program], 2).stderr


def test_flags_end_at_the_command(dumb_init, call):
    assert call([dumb_init, "echo", "-c", "--", "-h"]).stdout == "-c -- -h\n"


@pytest.mark.parametrize(
    ("flags", "value", "talks"),
    [(["-v"], "0", True), (["--verbose"], "", True), ([], "1", True), ([], "true", False)],
)
def test_debug_lines_go_to_standard_error(dumb_init, call, flags, value, talks):
    process = call([dumb_init, *flags, "true"], env={"DUMB_INIT_DEBUG": value})
    assert (process.stdout, bool(process.stderr)) == ("", talks)


@pytest.mark.parametrize(("flags", "env", "new_session"), MODES)
def test_the_child_leads_a_session_or_is_left_in_place(dumb_init, call, flags, env, new_session):
    process = call([dumb_init, *flags, *SELF_REPORT], env=env)
    child = report_of(process)
    leader = child.pid if new_session else process.pid
    assert (child.parent, child.group, child.session) == (process.pid, leader, leader)


@pytest.mark.parametrize(("flags", "worker_gets"), [([], ["TERM"]), (["-c"], [])])
def test_the_group_is_signalled_unless_single_child(dumb_init, start_family, flags, worker_gets):
    process, _, worker = start_family([dumb_init, *flags])
    assert forwarded(process, signal.SIGTERM) == ["TERM"]
    assert all_received(process, worker) == worker_gets


@pytest.mark.parametrize(
    ("flags", "delivered"),
    [
        (["-r", "15:3"], ["HUP", "QUIT"]),
        (["--rewrite=15:0"], ["HUP"]),
        (["--re", "15:3", "-cr15:10"], ["HUP", "USR1"]),
        (["-r", "1:15", "-r", "15:28"], ["TERM", "WINCH"]),
        (["-r", " +15: 03,and more"], ["HUP", "QUIT"]),
        (["-r", "17:10"], ["HUP", "TERM"]),
    ],
    ids=["rewritten", "dropped", "last wins", "no chain", "loose numbers", "not CHLD"],
)
def test_r_rewrites_a_signal(dumb_init, start, flags, delivered):
    process = start([dumb_init, *flags, *recorder()])
    wait_ready(process)
    assert forwarded(process, signal.SIGHUP, signal.SIGTERM, signal.SIGCHLD) == delivered


def test_signals_that_mean_a_crash_are_forwarded_too(dumb_init, start):
    process = start([dumb_init, *recorder()])
    wait_ready(process)
    names = ["ILL", "TRAP", "ABRT", "BUS", "FPE", "SEGV", "SYS"]
    numbers = [getattr(signal, f"SIG{name}") for name in names]
    assert sorted(forwarded(process, *numbers)) == sorted(names)


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU])
def test_a_job_control_signal_suspends_the_group_and_the_init(dumb_init, start_family, number):
    process, child, worker = start_family([dumb_init])
    pids = [process.pid, child.pid, worker.pid]
    process.signal(number)
    wait_until(lambda: all(map(is_stopped, pids)), "all to be suspended")
    process.signal(signal.SIGCONT)
    process.wait_for_line("worker got CONT")
    assert forwarded(process) == ["CONT"]


@pytest.mark.parametrize(
    ("flags", "delivered"), [(["-c"], ["TSTP"]), (["-r", "20:10"], ["USR1"]), (["-r", "20:0"], [])]
)
def test_it_suspends_itself_whatever_tstp_becomes(dumb_init, start, flags, delivered):
    process = start([dumb_init, *flags, *recorder()])
    child = ready(process)
    process.signal(signal.SIGTSTP)
    wait_until(lambda: is_stopped(process.pid), "the init to be suspended")
    assert all_received(process, child) == delivered


def test_it_leaves_its_directory(dumb_init, start, folder):
    process = start([dumb_init, *recorder()], cwd=folder)
    wait_until(lambda: psutil.Process(process.pid).cwd() == "/", "the move to /")


def test_it_adopts_no_orphans(dumb_init, call):
    script = "orphan=$(sleep 600 >&- & echo $!); grep PPid /proc/$orphan/status; kill $orphan"
    process = call([dumb_init, "sh", "-c", script])
    assert int(process.stdout.split()[1]) != process.pid


@pytest.mark.parametrize(
    ("flags", "worker_gets"),
    [([], ["TERM"]), (["-r", "15:3"], ["QUIT"]), (["-r", "15:0"], []), (["-c"], [])],
)
def test_the_leftover_group_gets_term_and_no_time(dumb_init, start_family, flags, worker_gets):
    exits = ("--exit-on", "USR1", "--status", 7)
    process, child, worker = start_family([dumb_init, *flags], options=exits)
    child.send_signal(signal.SIGUSR1)
    wait_until(lambda: not process.running, "the exit")
    assert process.popen.returncode == 7
    assert all_received(process, worker) == worker_gets
