"""Prometheus text, plain text, stub_status and a program as the count."""

import shlex

import pytest

from support.binary import ebbtide
from support.namespaces import LOOPBACK
from support.page import text
from support.servers.web import Apache
from support.waiting import wait_until

METRICS = """\
# HELP clients Connected clients.
# TYPE clients gauge
clients{pool="web",state="busy"} 1
clients{pool="web",state="idle"} 2
clients{pool="admin",state="busy"} 4 1700000000000
clients{pool="a \\"b\\", c}",state="busy"} 8e0
clients_total 1000
queue 0
broken NaN
"""


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("clients", 15),
        ('clients{pool="web"}', 3),
        ('clients{pool!="admin",state="busy"}', 9),
        ('clients{pool="a \\"b\\", c}"}', 8),
        ("queue", 0),
    ],
)
def test_matching_series_are_summed(selector, expected, serve, count):
    assert count("--url", serve(text(METRICS)).url, "--metric", selector)["count"] == expected


@pytest.mark.parametrize("selector", ["client", 'clients{pool="none"}', "broken"])
def test_a_metric_without_a_value_is_unknown_by_name(selector, serve, count):
    result = count("--url", serve(text(METRICS)).url, "--metric", selector)
    assert result["count"] is None
    assert selector.partition("{")[0] in result["reason"]


def test_metrics_may_be_far_longer_than_a_json_page(serve, count):
    page = serve(text('other{label="value"} 1\n' * 300_000 + METRICS))
    assert count("--url", page.url, "--metric", "clients", "--probe-timeout", "25s")["count"] == 15


def test_metrics_cut_short_are_unknown(serve, count):
    page = serve(text("clients 0\n", Content_Length=99, Connection="close"))
    assert count("--url", page.url, "--metric", "clients")["count"] is None


def test_metrics_that_are_given_twice_are_summed(serve, count):
    options = ["--url", serve(text(METRICS)).url]
    busy = 'clients{pool="web",state="busy"}'
    assert count(*options, "--metric", busy, "--metric", "queue")["count"] == 1
    assert count(*options, env={"EBBTIDE_METRIC": f"{busy}\nqueue"})["count"] == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (b"\r\nclients 1", None),
        (b"\r\nclients 12\n", 12),
        (b"Content-Length: 10\r\n\r\nclients 12", 12),
        (b"Transfer-Encoding: chunked\r\n\r\na\r\nclients 12\r\n0\r\n\r\n", 12),
    ],
)
def test_a_last_line_needs_its_end_only_if_the_reply_may_be_cut(reply, expected, serve, count):
    def send(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + reply)
        handler.close_connection = True

    assert count("--url", serve(send).url, "--metric", "clients")["count"] == expected


def test_a_bare_number_is_read(serve, count):
    result = count("--url", serve(text("3\n")).url, "--format", "text")
    assert (result["count"], result["source"]) == (3, "text")


def test_apaches_status_page_is_read(folder, start, keep, count):
    server = Apache(folder, "event")
    with (folder / "httpd.conf").open("a") as config:
        config.write("LoadModule status_module /usr/lib/apache2/modules/mod_status.so\n")
        config.write("<Location /status>\nSetHandler server-status\n</Location>\n")
    start(server.command)
    server.wait_ready()
    url = f"http://127.0.0.1:{server.port}/status?auto"
    options = ["--url", url, "--format", "text", "--field", "BusyWorkers"]
    wait_until(lambda: count(*options)["count"] == 1, "the poll to be the only request")
    unfinished = keep(LOOPBACK.connect(server.port))
    unfinished.sendall(b"GET /large HTTP/1.1\r\n")
    wait_until(lambda: count(*options)["count"] == 2, "the request to be counted")


def test_a_page_that_is_not_stub_status_is_unknown(serve, count):
    page = serve(text("<h1>Welcome to nginx!</h1>"))
    assert "stub_status" in count("--url", page.url, "--format", "nginx")["reason"]


def test_a_program_prints_the_count(count):
    assert count("--count-exec", "echo ' 3 '")["count"] == 3


def test_a_program_runs_with_no_shell(folder, count):
    command = f"echo 3>{folder}/redirected;touch {folder}/chained $(touch {folder}/nested)"
    assert count("--count-exec", command)["count"] is None
    assert list(folder.iterdir()) == []


def test_a_line_for_a_shell_is_refused(folder, call):
    refused = call(ebbtide("count", "--count-exec", f"echo 3 > {folder}/redirected"), 2)
    assert "use sh -c" in refused.stderr
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 0; exit 7", "7"),
        ("echo 0; kill -KILL $$", "KILL"),
        ("true", "nothing"),
        ("echo none", "none"),
        ("echo -1", "negative"),
        ("echo 'no route' >&2; exit 1", "no route"),
    ],
)
def test_a_program_that_fails_is_unknown(script, cause, count):
    result = count("--count-exec", shlex.join(["sh", "-c", script]), "--probe-timeout", "20s")
    assert result["count"] is None
    assert cause in result["reason"]


def test_a_program_that_hangs_is_killed_with_its_children(folder, count):
    script = f"echo 0; flock {folder}/lock sleep 600"
    result = count("--count-exec", shlex.join(["sh", "-c", script]), "--probe-timeout", "0.5s")
    assert "timed out" in result["reason"]
    freed = ["--count-exec", f"flock --nonblock {folder}/lock echo 0"]
    wait_until(lambda: count(*freed)["count"] == 0, "the sleeper to be gone")


def test_a_drain_follows_the_program(guarded, folder):
    number = folder / "number"
    backend = guarded("--count-exec", f"cat {number}")
    drain = backend.stop()
    drain.wait_for_event("unknown")
    number.write_text("2\n")
    drain.wait_for_event("count", count=2)
    assert backend.is_left_alone()
    number.write_text("0\n")
    assert drain.wait() == 0
    assert drain.summary["outcome"] == "drained"
