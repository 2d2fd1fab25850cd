"""Replies that are endless, slow, huge or deep cost little time and little memory."""

import itertools
import json
import sys
import time

import pytest

from support.binary import binary
from support.namespaces import Network
from support.native import is_static_build
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(not is_static_build(), reason="the limits are the static build's")

METRIC = ["--metric", "up"]


def stream(first, repeated, pause=0.0, times=None, last=b""):
    """A reply with no length, which ends only if `times` is given."""

    def send(handler):
        handler.close_connection = True
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + first)
        for piece in itertools.islice(itertools.repeat(repeated), times):
            handler.wfile.write(piece)
            time.sleep(pause)
        handler.wfile.write(last)

    return send


def endless(first, unit):
    return stream(b"\r\n" + first, unit * (65536 // len(unit)))


@pytest.fixture
def read(serve, start, folder):
    """Counts under a cap on address space, and returns the result and the peak RSS in KiB."""

    def read_reply(reply, *options):
        measured = ["time", "-q", "-f", "%M", "-o", folder / "rss", "prlimit", f"--as={32 << 20}"]
        command = [binary(), "count", "--json", "--probe-timeout", "25s", *options]
        process = start([*measured, *command, "--url", serve(reply).url])
        process.wait()
        return json.loads(process.stdout), int((folder / "rss").read_text())

    return read_reply


@pytest.mark.parametrize(
    ("reply", "options", "cause"),
    [
        pytest.param(endless(b'{"a":"', b"x"), [], "4 MiB", id="string"),
        pytest.param(endless(b"", b" "), [], "4 MiB", id="blanks"),
        pytest.param(endless(b"[", b"1,"), [], "4 MiB", id="list"),
        pytest.param(endless(b"{", b'"a":1,'), [], "4 MiB", id="object"),
        pytest.param(endless(b"", b"1"), [], "128 KiB", id="number"),
        pytest.param(endless(b"[", b"[],"), [], "128 KiB", id="empty lists"),
        pytest.param(endless(b"", b"["), [], "64 levels", id="deep list"),
        pytest.param(endless(b"", b'{"a":'), [], "64 levels", id="deep object"),
        pytest.param(stream(b"\r\n[", b"1," * 32000, times=65), [], "not JSON", id="cut at 4 MiB"),
        pytest.param(stream(b"", b"X-Header: 1\r\n" * 999), [], "header", id="headers"),
        pytest.param(
            stream(b"\r\n", b" ", 0.05), ["--probe-timeout", "0.5s"], "timed out", id="drip"
        ),
        pytest.param(endless(b"up 0\n", b"x"), METRIC, "256 MiB", id="metrics line"),
        pytest.param(endless(b"", b"x"), ["--format", "nginx"], "stub_status", id="stub_status"),
    ],
)
def test_it_is_unknown_with_its_reason_in_under_8_mib(reply, options, cause, read):
    result, peak = read(reply, *options)
    assert result["count"] is None
    assert cause in result["reason"]
    assert peak < 8 << 10


def test_50_mib_of_metrics_take_no_more_memory_than_1_mib(read):
    mebibyte = b'other{label="value"} 1234567890\n' * 32767 + b'up{label="12345678901234567"} 1\n'
    small, small_peak = read(stream(b"\r\n", mebibyte, times=1), *METRIC)
    large, large_peak = read(stream(b"\r\n", mebibyte, times=50), *METRIC)
    assert (small["count"], large["count"]) == (1, 50)
    assert large_peak < small_peak + 512


def test_a_program_that_never_stops_printing_is_unknown(count):
    assert "more than" in count("--count-exec", "yes 0")["reason"]


def test_a_silent_name_server_holds_neither_the_deadline_nor_the_exit(container, keep, folder):
    network = keep(Network("echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start"))
    listen = "import socket as s; u = s.socket(type=s.SOCK_DGRAM); u.bind(('127.0.0.1', 53))\n"
    log = "print('up')\nwhile u.recv(512): print('asked')"
    dns = container([sys.executable, "-uc", listen + log], network=network)
    dns.wait_for_line("up")
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:60 attempts:10\n")
    options = ["--url", "http://db.invalid/", "--deadline", "1s", "--probe-timeout", "0.3s"]
    setup = f"mount -n --bind {folder}/resolv.conf /etc/resolv.conf"
    assert container([binary(), "drain", *options], network=network, setup=setup).wait() == 4
    wait_until(lambda: "asked" in dns.stdout, "the lookup")
