"""tini's flags, variables, defaults and exit codes, on Debian's tini and on ebbtide."""

import signal

import psutil
import pytest

from support.inits import (
    SELF_REPORT,
    STOPPABLE,
    all_received,
    family,
    forwarded,
    is_stopped,
    ready,
    report_of,
)
from support.recorder import received, recorder, wait_ready
from support.waiting import wait_until

QUIET = {"TINI_SUBREAPER": "1"}
"""Spares a tini that is not PID 1 its warning."""

ORPHAN = (
    "orphan=$(sleep 600 >/dev/null & echo $!); kill $orphan\n"
    "while [ -e /proc/$orphan ]; do sleep 0.01; done"
)


def test_version_is_what_docker_parses(tini, call):
    assert call([tini, "--version"]).stdout.startswith("tini version 0.19.0")


@pytest.mark.parametrize(("flag", "words"), [("-h", "TINI_SUBREAPER"), ("-l", "MIT")])
def test_help_and_licence_go_to_standard_output(tini, call, flag, words):
    process = call([tini, flag, "false"])
    assert words in process.stdout
    assert process.stderr == ""


def test_a_usage_error_is_status_1_and_starts_nothing(tini, call):
    wrong = [["--help"], ["--version"], ["-x"], ["-c"], ["-e", 256], ["-e", -1], ["-e", "3x"]]
    wrong += [["-p", name] for name in ("TERM", "sigterm", "15", "SIGPWR", "SIGRTMIN", "")]
    no_command = [[], ["--"], ["-g"], ["-e"]]
    for arguments in [[*flags, "echo", "started"] for flags in wrong] + no_command:
        process = call([tini, *arguments], 1)
        assert process.stderr
        assert process.stdout == ""


def test_a_program_that_cannot_start_has_a_status_for_each_cause(tini, call, folder):
    for program, status in [("no-such", 127), ("", 127), (folder, 126), ("/dev/null/x", 1)]:
        assert str(program) in call([tini, "--", program], status, env=QUIET).stderr


def test_e_turns_chosen_statuses_into_0(tini, call):
    flags = ["-e", 3, "-ge143", "-e", "0127", "-e", " +5", "-e", ""]
    for script, status in [("exit 3", 0), ("kill $$", 0), ("exit 5", 0), ("exit 4", 4)]:
        call([tini, *flags, "--", "sh", "-c", script], status)
    call([tini, *flags, "no-such"], 0)


@pytest.mark.parametrize(
    ("arguments", "env", "printed"),
    [
        (["echo", "a", "-g", "b"], {}, "a b"),
        (["echo", "a", "--", "-g", "--"], {}, "a -g --"),
        (["--", "echo", "a", "-g"], {}, "a -g"),
        (["echo", "-", "-e", 3, "b"], {}, "- b"),
        (["-g", "echo", "a", "-g", "--"], {"POSIXLY_CORRECT": ""}, "a -g --"),
    ],
)
def test_flags_are_taken_from_after_the_command_too(tini, call, arguments, env, printed):
    assert call([tini, *arguments], env=env).stdout == f"{printed}\n"


def test_the_child_leads_a_new_group_in_the_same_session(tini, call):
    process = call([tini, "--", *SELF_REPORT])
    child = report_of(process)
    assert (child.parent, child.group, child.session) == (process.pid, child.pid, process.pid)


def test_it_keeps_its_directory(tini, start, folder):
    process = start([tini, "--", *recorder()], cwd=folder)
    wait_ready(process)
    assert psutil.Process(process.pid).cwd() == str(folder)


@pytest.mark.parametrize(
    ("flags", "env", "worker_gets"),
    [
        ([], {}, []),
        (["-g"], {}, ["TERM"]),
        ([], {"TINI_KILL_PROCESS_GROUP": "0"}, ["TERM"]),
        ([], {"TINI_KILL_PROCESS_GROUP": ""}, ["TERM"]),
    ],
)
def test_the_group_is_signalled_only_on_request(tini, start, flags, env, worker_gets):
    process = start([tini, *flags, "--", *family()], env)
    wait_ready(process)
    worker = ready(process, "worker")
    assert forwarded(process, signal.SIGTERM) == ["TERM"]
    assert all_received(process, worker) == worker_gets


def test_a_signal_for_a_shell_goes_no_further(tini, start):
    process = start([tini, "--", "bash", "-c", '"$@"; exit 7', "-", *STOPPABLE])
    server = ready(process)
    process.signal(signal.SIGQUIT)
    assert all_received(process, server) == []
    server.terminate()
    assert process.wait() == 7


@pytest.mark.parametrize(
    ("flags", "env", "adopts"),
    [
        ([], {}, False),
        (["-s"], {}, True),
        ([], {"TINI_SUBREAPER": "0"}, True),
        ([], {"TINI_SUBREAPER": ""}, True),
    ],
)
def test_it_adopts_orphans_on_request_and_else_warns(tini, call, flags, env, adopts):
    script = "orphan=$(sleep 600 >&- & echo $!); grep PPid /proc/$orphan/status; kill $orphan"
    process = call([tini, *flags, "--", "sh", "-c", script], env=env)
    assert (process.stdout.split() == ["PPid:", str(process.pid)]) == adopts
    assert ("TINI_SUBREAPER" in process.stderr) != adopts


@pytest.mark.parametrize(
    ("flags", "env", "warns"),
    [([], {}, False), (["-w"], {}, True), (["-w"], {"TINI_VERBOSITY": 0}, False)],
)
def test_w_names_each_reaped_orphan(tini, container, flags, env, warns):
    process = container([tini, *flags, "--", "sh", "-c", f"{ORPHAN}; echo $orphan"], env)
    assert process.wait() == 0
    assert [process.stdout.strip() in line for line in process.stderr.splitlines()] == [
        True
    ] * warns


@pytest.mark.parametrize(
    ("flags", "level", "on_stdout", "on_stderr"),
    [
        ([], None, False, True),
        (["-v"], None, True, True),
        (["-vvvv"], None, True, True),
        ([], "2", True, True),
        (["-vv"], "1", False, True),
        (["-v"], "0", False, False),
        ([], "", False, False),
        ([], "loud", False, False),
    ],
)
def test_verbosity_decides_what_goes_to_which_stream(
    tini, call, flags, level, on_stdout, on_stderr
):
    process = call([tini, *flags, "true"], env={} if level is None else {"TINI_VERBOSITY": level})
    assert (bool(process.stdout), bool(process.stderr)) == (on_stdout, on_stderr)


def test_an_error_is_printed_at_any_verbosity(tini, call):
    assert "no-such" in call([tini, "no-such"], 127, env={"TINI_VERBOSITY": 0}).stderr


def test_p_passes_on_the_death_of_its_parent(tini, start):
    parent = start(["sh", "-c", '"$@"; true', "-", tini, "-p", "SIGUSR1", "--", *recorder()])
    wait_ready(parent)
    parent.signal(signal.SIGKILL)
    parent.wait_for_line("child got USR1")


def test_it_forwards_tstp_drops_ttin_and_ttou_and_never_stops(tini, start):
    process = start([tini, "--", *recorder()])
    wait_ready(process)
    assert forwarded(process, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU) == ["TSTP"]
    assert not is_stopped(process.pid)


@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_leftovers_get_no_signal_and_no_time(tini, start, flags):
    process = start([tini, "-s", *flags, "--", *family("--exit-on", "USR1", "--status", 7)])
    child, worker = ready(process), ready(process, "worker")
    child.send_signal(signal.SIGUSR1)
    wait_until(lambda: not process.running, "the exit")
    assert process.popen.returncode == 7
    assert all_received(process, worker) == []
    assert received(process) == ["USR1"]
