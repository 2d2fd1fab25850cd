"""Work in flight on real servers: kept with ebbtide, lost without."""

import signal

import pytest

from support.binary import ebbtide
from support.page import text
from support.servers.applications import Gunicorn
from support.servers.php import PhpFpm
from support.servers.postgres import PgBouncer, Postgres
from support.servers.redis import Redis
from support.servers.web import DOWNLOAD_BYTES, Apache, HAProxy, Nginx
from support.waiting import stays

PRESETS = {
    # server: preset, the signal it sends, and whether it does so before the count
    "nginx": ("nginx", "QUIT", True),
    "haproxy": ("haproxy", "USR1", True),
    "apache-event": ("httpd", "WINCH", True),
    "apache-prefork": ("httpd", "WINCH", True),
    "php-fpm": ("php-fpm", "QUIT", False),
    "postgres": ("postgres", "INT", False),
    "pgbouncer-1.18": ("pgbouncer", "INT", False),
    "pgbouncer-1.24": ("pgbouncer", "INT", False),
    "redis": (None, "TERM", False),
    "gunicorn": (None, "TERM", False),
}
PATIENT = ["--deadline", "60s"]


@pytest.fixture
def server(name, folder, serve, request):
    match name.split("-"):
        case ["haproxy"]:
            return HAProxy(folder, serve(text(bytes(DOWNLOAD_BYTES))).port)
        case ["apache", mpm]:
            return Apache(folder, mpm)
        case ["pgbouncer", version]:
            return PgBouncer(folder, version, request.getfixturevalue("postgres"))
    simple = {"nginx": Nginx, "php-fpm": PhpFpm, "postgres": Postgres, "redis": Redis}
    return (simple | {"gunicorn": Gunicorn})[name](folder)


def assert_drains(drain, work, server, name):
    _, stop_signal, signal_first = PRESETS[name]
    assert server.port in drain.wait_for_event("ports")["ports"]
    drain.wait_for_event("count", count=1)
    if signal_first:
        drain.wait_for_event("signal")
    assert stays(lambda: drain.running and len(drain.events("signal")) == signal_first)
    assert work.finish()
    assert drain.wait() == 0
    assert [event["signal"] for event in drain.events("signal")] == [stop_signal]
    assert drain.summary["outcome"] in ("drained", "backend_gone")


@pytest.mark.parametrize("name", PRESETS)
def test_run_keeps_work_in_flight(name, server, container, keep):
    preset = ["--preset", PRESETS[name][0]] if PRESETS[name][0] else []
    run = container(ebbtide("run", *preset, *PATIENT, "--", *server.command))
    server.wait_ready()
    work = keep(server.begin())
    run.signal(signal.SIGTERM)
    assert_drains(run, work, server, name)


@pytest.mark.parametrize("name", PRESETS)
def test_drain_keeps_work_in_flight(name, server, start, keep):
    how = ["--preset", PRESETS[name][0]] if PRESETS[name][0] else ["--signal", "TERM"]
    backend = start(server.command)
    server.wait_ready()
    work = keep(server.begin())
    drain = start(ebbtide("drain", *how, *PATIENT, "--pid", backend.pid))
    assert_drains(drain, work, server, name)
    assert backend.wait() == 0


@pytest.mark.parametrize(
    ("name", "signals"),
    [
        ("nginx", "TERM"),
        ("haproxy", "TERM"),
        ("apache-event", "TERM"),
        ("apache-prefork", "TERM"),
        ("php-fpm", "TERM"),
        ("php-fpm", "QUIT"),  # its image's STOPSIGNAL
        ("postgres", "INT"),  # its image's STOPSIGNAL
        ("pgbouncer-1.18", "TERM"),
        ("pgbouncer-1.24", "TERM TERM"),
        ("pgbouncer-1.24", "INT TERM"),  # a hook that signals and returns, then the kubelet
        ("redis", "TERM"),
    ],
)
def test_control_the_bare_server_loses_it(signals, server, start, keep):
    backend = start(server.command)
    server.wait_ready()
    work = keep(server.begin())
    first, *later = (signal.Signals[f"SIG{name}"] for name in signals.split())
    backend.signal(first)
    for number in later:
        backend.wait_for_line("got SIG")
        backend.signal(number)
    backend.wait()
    assert not work.finish()


@pytest.mark.parametrize("name", ["gunicorn", "postgres", "pgbouncer-1.24"])
def test_control_these_servers_survive_one_bare_term(server, start, keep):
    backend = start(server.command)
    server.wait_ready()
    work = keep(server.begin())
    backend.signal(signal.SIGTERM)
    assert stays(lambda: backend.running)
    assert work.finish()
    assert backend.wait() == 0
