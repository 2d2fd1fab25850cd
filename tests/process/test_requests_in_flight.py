"""Counting requests and not connections, the lull, and the verdict, on the real kernel."""

import signal
import time

import pytest

from support.binary import ebbtide
from support.programs import program
from support.waiting import stays, wait_until

HTTP = ["--preset", "http", "--deadline", "1m", "--max-delay", "30s"]


@pytest.fixture
def run(start, network):
    def run_server(*options):
        command = ebbtide("run", *options, "--", *program("scripted_server", 8080))
        process = start(command, inside=network)
        process.wait_for_line("server ready")
        return process

    return run_server


@pytest.fixture
def ask(network, keep):
    """Sends a request, on a new connection unless one is given, and reads `dots` of the answer."""

    def send(request, dots=0, client=None):
        client = client or keep(network.connect(8080))
        client.sendall(request.ljust(200).encode() + b"\n")
        assert receives(client, dots)
        return client

    return send


def receives(client, dots):
    return all(client.recv(1) == b"." for _ in range(dots))


def stop(process):
    process.signal(signal.SIGTERM)
    process.wait_for_event("phase", phase="count")


@pytest.mark.parametrize(
    "options", [HTTP, [*HTTP[2:], "--ignore-idle", "0.2s"]], ids=["http", "idle"]
)
@pytest.mark.parametrize("when", ["before the stop", "during the drain"])
def test_a_slow_request_straight_after_an_answer_finishes(when, options, run, ask):
    server = run(*options)
    holder = ask("1", 0)
    if when == "during the drain":
        stop(server)
    client = ask("0", 1)
    for _ in range(3):
        ask("0", 1, client)
    ask("3", 0, client)
    if when == "before the stop":
        time.sleep(0.5)
        stop(server)
    assert receives(holder, 1)
    assert receives(client, 1)
    assert server.wait() == 128 + signal.SIGTERM
    assert server.summary["outcome"] == "drained"


def test_a_stream_with_pauses_finishes(run, ask):
    server = run(*HTTP)
    client = ask("0 1.4 1.4 1.4", 1)
    stop(server)
    assert receives(client, 3)
    client.close()
    assert server.summary["verdict"] == "clean"


def test_by_default_an_idle_connection_holds_the_count_to_the_deadline(run, ask):
    server = run("--deadline", "2.5s")
    ask("0", 1)
    stop(server)
    assert (server.summary["outcome"], server.summary["verdict"]) == ("deadline", "clean")
    assert "--ignore-idle" not in server.stderr


def test_after_the_sleep_a_long_request_still_finishes(run, ask):
    server = run(
        "--wait-for", "requests", "--sleep", "0.3s", "--max-delay", "0.3s", "--deadline", "1m"
    )
    ask("0", 1)
    client = ask("3.5", 0)
    stop(server)
    assert receives(client, 1)
    assert (server.summary["outcome"], server.summary["verdict"]) == ("drained", "clean")


def test_a_client_that_is_never_without_a_request_does_not_hold_the_drain(run, ask):
    server = run(
        "--wait-for", "requests", "--sleep", "0.3s", "--max-delay", "0.3s", "--deadline", "1m"
    )
    clients = [ask("0.4"), ask("0.2")]
    stop(server)
    with pytest.raises((AssertionError, ConnectionError)):
        for turn in range(100):
            assert receives(clients[turn % 2 - 1], 1)
            ask("0.4", 0, clients[turn % 2 - 1])
    assert server.summary["verdict"] == "lost"
    assert "no_lull" in server.summary["doubts"]


@pytest.mark.parametrize("running", [0, 2])
def test_the_verdict_counts_the_requests_that_a_signal_cut(running, run, ask, network, count):
    server = run("--order", "signal-first")
    ask("0", 1)
    for _ in range(running):
        ask("60")

    def waiting():
        return count("--port", 8080, inside=network)["peers"][0]["waiting"]

    wait_until(lambda: waiting() == running, "the requests to be running")
    stop(server)
    assert server.wait() == 128 + signal.SIGTERM
    summary = server.summary
    assert summary["requests_cut"] == running
    assert summary["verdict"] == ("lost" if running else "clean")
    assert not running or summary["outcome"] == "backend_gone"


def test_count_tells_a_peers_waiting_connections_from_its_idle_ones(run, ask, network, count, call):
    run()
    ask("0", 1)
    ask("60")

    def peer():
        return count("--port", 8080, inside=network)["peers"][0]

    wait_until(lambda: peer()["idle_seconds"] > 0.3, "the idle time to grow")
    assert stays(lambda: (peer()["waiting"], peer()["idle"]) == (1, 1), 0.1)
    assert (
        "1 waiting, 1 idle"
        in call([*ebbtide("count", "--port", 8080), "--log-format=text"], inside=network).stderr
    )


def test_a_backend_that_is_overdue_gets_a_summary_before_it_is_killed(wrapped, network):
    drain = wrapped("--deadline", "2s", "--exit-timeout", "0.1s", child=[], inside=network).stop()
    assert drain.summary["doubts"] == ["backend_overdue"]
    assert drain.running


def test_a_slow_request_straight_after_an_answer_in_two_pieces_finishes(run, ask):
    server = run(*HTTP)
    holder = ask("1")
    stop(server)
    clients = [ask("2.5", 0, ask("0 0.1", 2)) for _ in range(4)]
    assert all(receives(client, 1) for client in [holder, *clients])
