"""Bad input, --dry-run, the logs, and the commands that only print or copy."""

import json
import shlex
import shutil

import pytest

from support.binary import KUBERNETES, binary, ebbtide
from support.namespaces import UNPRIVILEGED
from support.native import is_static_build
from support.page import connections, text

needs_static = pytest.mark.skipif(not is_static_build(), reason="needs the static build")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (
            "run --map TERM:QIUT",
            2,
            "--map TERM:QIUT: no signal is called QIUT (did you mean QUIT?)",
        ),
        ("run --map TERM", 2, "write it as TERM:QUIT"),
        ("run --map KILL:TERM", 2, "KILL is never forwarded"),
        ("run --slepe 1s", 2, "no option --slepe (did you mean --sleep?)"),
        ("run --pid 1", 2, "it is for drain, count"),
        ("run -x", 2, "no option -x"),
        ("run --preset ngnix", 2, "did you mean nginx?"),
        ("run --sleep soon", 2, "--sleep soon"),
        ("run --sleep -1", 2, "--sleep -1"),
        ("run --sleep", 2, "--sleep has no value"),
        ("run --sleep=", 2, "--sleep has no value"),
        ("run --sleep ''", 2, "--sleep has no value"),
        ("run --delay 1s", 2, "no option --delay"),
        ("run --settle 1s", 2, "no option --settle"),
        ("run --sleep 10 --max-delay 5", 2, "raise --max-delay"),
        ("run --sleep 10 --deadline 5", 2, "--sleep 10s is longer than --deadline 5s"),
        ("run --grace-period 15 --deadline 20", 2, "--deadline 20s and 1s to spare do not fit"),
        ("run --grace-period 15 --sleep 15", 2, "--sleep 15s and 1s to spare"),
        ("run --grace-period 30 --deadline 25 --exit-timeout 8", 2, "or allow 34s"),
        ("run --grace-period 9 --exit-timeout 10", 2, "--exit-timeout 10s and 1s"),
        ("run --grace-period 0", 2, "at least 2s"),
        ("run --notify-method PUT", 2, "give its --notify-url"),
        ("run --notify-data secret", 2, "--notify-data ***: it describes a request"),
        ("run --notify-url http://localhost --notify-method 'PUT /x'", 2, "choose from POST"),
        ("run --notify-url http://localhost --notify-method get --notify-data x", 2, "no body"),
        ("run --notify-signal TERM", 2, "would be sent twice"),
        ("run --url http://localhost --format text --metric up", 2, "--format text"),
        ("run --interval 0", 2, "at least 1ms"),
        ("run --threshold -1", 2, "from 0 up"),
        ("run --order first", 2, "choose from count-first, signal-first"),
        ("run --success-exit 256", 2, "0 to 255"),
        ("run --port 70000", 2, "1 to 65535"),
        ("run --ignore-peer 10.0.0.0/33", 2, "address range"),
        ("run --group=maybe", 2, "true or false"),
        ("run --url file:///etc/passwd", 2, "http or https"),
        ("run --url http://localhost --sql-client true", 2, "exclude each other"),
        ("run --metric up", 2, "give its --url"),
        ("run --url http://localhost --format prometheus", 2, "--metric"),
        ("run --url http://localhost --format nginx --field a", 2, "--format nginx"),
        ("run --header nonsense", 2, "Name: value"),
        ("run --key /etc/passwd", 2, "--key needs --cert"),
        ("run --ready-url http://localhost", 2, "--ready-port"),
        ("run --notify-exec '\"open'", 2, "quote"),
        ("run --cacert /no/such", 1, "--cacert /no/such: No such file"),
        ("run --cert /etc/passwd", 1, "PEM"),
        ("run --token-file /no/such", 1, "--token-file /no/such: No such file"),
        ("run --count-exec no-such", 1, "--count-exec no-such: No such file"),
    ],
)
def test_a_bad_option_is_one_line_and_starts_nothing(line, status, words, call):
    process = call([binary(), *shlex.split(line), "--", "echo", "started"], status)
    (message,) = process.stderr.splitlines()
    assert words in message
    assert process.stdout == ""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a command is missing"),
        ("darin", "did you mean drain?"),
        ("machine -x hold", "machine needs a command"),
        ("drain ++ --port 80", "++ is one word too many"),
        ("run", "COMMAND is missing"),
        ("drain", "would wait for the whole host"),
        ("drain nginx", "nginx is one word too many"),
        ("drain --port 80 --signal TERM", "give --pid, --pidfile or --process"),
        ("drain --port 80 --final-signal KILL", "follows a stop signal"),
        ("drain --port 80 --wait-exit", "--wait-exit: there is no target"),
        ("drain --port 80 --notify-signal TSTP", "--notify-signal TSTP: there is no target"),
        ("drain --pid 0", "--pid 0: write a whole number from 1 up"),
        ("drain --pid 5 --process x", "exclude each other"),
        ("ready", "--mark-file or --ready-url"),
        ("install", "DIR is missing"),
        ("completion csh", "bash, zsh, fish"),
        ("rollout", "choose from wait"),
        ("rollout wait web", "KIND/NAME"),
        ("rollout wait deploymnet/web", "did you mean deployment?"),
        ("rollout wait deploy/../secrets", "deploy/../secrets"),
        ("machine hodl m", "did you mean hold?"),
        ("machine hold m --purpose p --owner o", "--provider"),
        ("machine hold m --provider gardener --purpose p", "--owner"),
        ("machine hold m --provider gardener --purpose p --owner ' '", "--owner"),
        ("machine hold m --provider gardener --purpose a/b --owner o", "slash"),
        (f"machine hold m --provider gardener --purpose {'p' * 64} --owner o", "63"),
        ("machine hold m --provider gardener --stage pre-drain", "only after the drain"),
        ("machine hook m --provider gardener --purpose p --owner o", "COMMAND is missing"),
    ],
)
def test_a_usage_error_names_its_cause(line, words, call, network):
    (message,) = call([binary(), *shlex.split(line)], 2, inside=network).stderr.splitlines()
    assert words in message


def test_a_bad_variable_is_named_and_an_unknown_one_only_warns(call):
    command = [binary(), "run", "echo", "started"]
    assert "EBBTIDE_SLEEP=soon" in call(command, 2, env={"EBBTIDE_SLEEP": "soon"}).stderr
    warned = call(command, env={"EBBTIDE_DEADLNE": "1s", "EBBTIDE_PIDFILE": "for drain"})
    (warning,) = warned.stderr.splitlines()
    assert "did you mean EBBTIDE_DEADLINE?" in warning
    assert warned.stdout == "started\n"


def test_dry_run_shows_the_timeline_each_origin_and_the_grace_period(call, folder):
    options = ["--dry-run", "--preset", "nginx", "--sleep", "5s", "--mark-file", folder / "mark"]
    (folder / "mark").touch()
    process = call(
        [binary(), "run", *options, "touch", folder / "started"],
        env=KUBERNETES | {"EBBTIDE_EXIT_TIMEOUT": "2.5s"},
    )
    rows = [line.split() for line in process.stdout.splitlines()]
    assert [row[3] for row in rows if row[1:2] == ["to"]] == ["settle", "signal", "count", "exit"]
    assert ["at", "21.5s", "second", "send", "TERM"] in [row[:5] for row in rows]
    assert ["--sleep", "5s", "flag"] in rows
    assert ["--exit-timeout", "2.5s", "variable"] in rows
    assert ["--order", "signal-first", "preset"] in rows
    assert ["--threshold", "0", "default"] in rows
    assert "least grace period that fits is 24s" in process.stdout
    assert [path.name for path in folder.iterdir()] == ["mark"]


def test_dry_run_shows_the_preset_that_injection_chose(call):
    printed = call([binary(), "run", "--dry-run", "--fact=ebbtide/preset=nginx"]).stdout
    assert ["--preset", "nginx", "default"] in [line.split() for line in printed.splitlines()]


def test_dry_run_of_a_drain_touches_nothing(backend, serve, call):
    server, page = backend(), serve(connections(0))
    options = ["--pid", server.pid, "--signal", "KILL", "--url", page.url, "--notify-url", page.url]
    plan = json.loads(call([binary(), "drain", "--dry-run", "--json", *options]).stdout)
    assert {"ends": "0s to 20s", "step": "signal", "action": "send KILL"} in plan["timeline"]
    assert (server.running, page.requests) == (True, [])


def test_dry_run_shows_a_wait_for_the_targets_own_exit(call):
    options = ["--pid", 1, "--wait-exit", "--notify-signal", "TSTP"]
    plan = json.loads(call([binary(), "drain", "--dry-run", "--json", *options]).stdout)
    assert [step["step"] for step in plan["timeline"]] == ["request", "announce", "count", "exit"]
    assert plan["timeline"][1]["action"] == "send TSTP"


def test_times_that_outlast_the_platforms_default_get_a_warning(call, container):
    def warning(*options):
        return call([binary(), "run", *options, "true"], env=KUBERNETES).stderr

    assert "of 34s, but Kubernetes kills after 30s" in warning("--sleep", "25s")
    assert warning("--sleep", "25s", "--grace-period", "30s") == ""
    assert warning() == ""
    docker = container([binary(), "run", "--deadline", "20s", "true"])
    assert docker.wait() == 0
    assert "of 25s, but Docker kills after 10s" in docker.stderr


def test_a_max_delay_beyond_the_given_deadline_gets_a_warning(call):
    command = [binary(), "run", "--dry-run", "--max-delay", "18s", "--deadline"]
    assert "--max-delay 18s: settling ends at" in call([*command, "15s"], env=KUBERNETES).stderr
    assert call([*command, "18s"], env=KUBERNETES).stderr == ""


def test_json_prints_the_summary_as_the_result(serve, call):
    drain = call(ebbtide("drain", "--json", "--url", serve(connections(0)).url))
    result = json.loads(drain.stdout)
    assert result.items() <= drain.summary.items()
    assert (result["outcome"], result["connections_left"]) == ("drained", 0)


def test_the_log_level_quietens_a_drain(serve, call):
    options = ["--url", serve(connections(0)).url, "--probe-timeout", "20s"]
    assert call([binary(), "drain", "--log-level", "warn", *options]).stderr == ""


@pytest.mark.parametrize("more", [[], ["--dry-run"], ["--log-format", "json"], ["--port", "x"]])
def test_secrets_never_reach_the_output(more, serve, start, folder):
    (folder / "token").write_text("s3cret")
    url = serve(text("s3cret", 401)).url.replace("//", "//user:s3cret@") + "?key=s3cret"
    options = ["--url", url, "--notify-url", url, "--notify-exec", "false --password s3cret"]
    options += ["--header", "X-Key: s3cret", "--token-file", folder / "token"]
    options += ["--notify-data", "s3cret"]
    drain = start(
        [binary(), "drain", *options, "--deadline", "0.5s", "--log-level", "debug", *more]
    )
    drain.wait()
    assert drain.lines
    assert "s3cret" not in drain.stdout + drain.stderr


def test_text_from_a_backend_stays_on_its_line(serve, call):
    page = serve(connections("\x1b[2J\nebbtide: drained"))
    (line,) = call(
        [binary(), "count", "--url", page.url, "--probe-timeout=20s"], 4
    ).stderr.splitlines()
    assert r"\x1b[2J\nebbtide: drained" in line


def test_install_replaces_a_copy_that_is_running(call, start, folder):
    copy = folder / "new" / "bin" / "ebbtide"
    call(["sh", "-c", 'umask 077; exec "$@"', "-", binary(), "install", copy.parent])
    start([copy, "run", "sh", "-c", "echo up; exec sleep 600"]).wait_for_line("up")
    call([copy, "install", copy.parent])
    assert copy.read_bytes() == binary().read_bytes()
    assert list(copy.parent.iterdir()) == [copy]
    assert call([*UNPRIVILEGED, copy, "--version"]).stdout.startswith("ebbtide ")
    assert "Not a directory" in call([binary(), "install", copy], 1).stderr


@needs_static
def test_it_needs_nothing_in_its_root_and_no_privilege(serve, call, folder):
    root = folder / "root"
    root.mkdir()
    shutil.copy(binary(), root / "ebbtide")
    root.chmod(0o555)
    if UNPRIVILEGED:
        jail = ["chroot", "--userspec=65534:65534", root, "/ebbtide"]
    else:
        jail = ["unshare", "--user", "--map-current-user", f"--root={root}", "/ebbtide"]
    drain = call([*jail, "drain", "--json", "--url", serve(connections(0)).url])
    assert json.loads(drain.stdout)["outcome"] == "drained"
    assert call([*jail, "run", "/ebbtide", "--version"]).stdout.startswith("ebbtide ")
    root.chmod(0o755)
