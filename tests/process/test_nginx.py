"""Real nginx, counted through its own status pages."""

import signal

import pytest

from support.binary import ebbtide
from support.guarded import PATIENT
from support.namespaces import LOOPBACK
from support.servers.web import Nginx
from support.waiting import stays, wait_until


@pytest.fixture
def nginx(folder):
    return Nginx(folder)


def status_page(nginx):
    # $connections_active includes the poll that asks for it.
    return ["--url", f"http://127.0.0.1:{nginx.port}/status", "--threshold", 1]


def assert_download_survives(drain, download):
    drain.wait_for_event("count", count=2)
    assert stays(lambda: drain.running and not drain.events("signal"))
    assert download.finish()
    assert drain.wait() == 0
    assert [event["signal"] for event in drain.events("signal")] == ["QUIT"]
    assert drain.summary["outcome"] == "drained"


def test_a_download_survives_term_under_run(nginx, container, keep):
    command = ebbtide("run", "--map", "TERM:QUIT", *status_page(nginx), "--", *nginx.command)
    run = container(command, PATIENT)
    nginx.wait_ready()
    download = keep(nginx.begin())
    run.signal(signal.SIGTERM)
    assert_download_survives(run, download)


def test_a_download_survives_drain(nginx, start, keep):
    server = start(nginx.command)
    nginx.wait_ready()
    download = keep(nginx.begin())
    target = ["--pidfile", nginx.pidfile, "--signal", "QUIT"]
    drain = start(ebbtide("drain", *target, *status_page(nginx)), PATIENT)
    assert_download_survives(drain, download)
    assert server.wait() == 0


def test_stub_status_counts_requests_in_flight(nginx, start, keep, count):
    start(nginx.command)
    nginx.wait_ready()
    stub = ["--url", f"http://127.0.0.1:{nginx.port}/stub", "--format", "nginx"]
    keep(LOOPBACK.connect(nginx.port))
    assert count(*stub)["count"] == 0, "neither the poll nor an idle connection is a request"
    downloads = [keep(nginx.begin()) for _ in range(2)]
    assert count(*stub)["count"] == 2
    assert downloads[0].finish()
    wait_until(lambda: count(*stub)["count"] == 1, "the finished download to leave the count")


def test_the_preset_releases_an_idle_keep_alive(nginx, container, keep):
    run = container(ebbtide("run", "--preset", "nginx", "--", *nginx.command), PATIENT)
    nginx.wait_ready()
    client = keep(LOOPBACK.connect(nginx.port))
    client.sendall(b"GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert b"keep-alive" in client.recv(4096)
    run.signal(signal.SIGTERM)
    assert run.wait() == 0
    assert run.summary["outcome"] in ("drained", "backend_gone")


def test_process_finds_the_master_among_its_workers(nginx, container, start, keep):
    pod = container(nginx.command)
    nginx.wait_ready()
    download = keep(nginx.begin())
    hook = start(ebbtide("drain", "--preset", "nginx", "--process", "nginx"), PATIENT, inside=pod)
    assert hook.wait_for_event("signal")["pid"] == 1
    assert download.finish()
    assert pod.wait() == 0
