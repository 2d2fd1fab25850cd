"""--until, and the calls around it, with real sockets and programs."""

import signal
import socket

import prometheus_client
import pytest

from support.binary import binary
from support.page import text


@pytest.fixture
def page(serve, network):
    return serve(text("{}"), network.listen(8080))


@pytest.fixture
def look(count, network):
    """The count, and then the present value or the reason why there is none."""

    def read(*options):
        result = count("--probe-timeout", "30s", *options, inside=network)
        return result["count"], result["value"] or result["reason"]

    return read


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ('{"ready":false}', "--field ready --until value:true", (1, '"false"')),
        ('{"ready":true}', "--field ready --until value:true", (0, '"true"')),
        ('["idle","busy","busy","idle"]', "--field * --until value:idle", (1, '"busy"')),
        ("[]", "--field * --until value:idle", (0, "a list of 0 items")),
        ('{"jobs":[1,2]}', "--field jobs --until empty", (1, "a list of 2 items")),
        ('"IDLE"', "--format json --until value:IDLE", (0, '"IDLE"')),
        ("", "--until empty", (0, "empty")),
        ("node-1\n", "--until lacks:node-1", (1, '"node-1"')),
        ("draining 1.0\n", "--metric draining --until value:1", (0, '"1.0"')),
    ],
)
def test_count_shows_a_pages_present_value(body, options, expected, page, look):
    page.reply = text(body)
    assert look("--url", page.url, *options.split()) == expected


def test_count_tells_a_person_whether_the_condition_holds(page, call, network):
    page.reply = text("BUSY\n")
    command = [binary(), "count", "--url", page.url, "--until=value:IDLE", "--probe-timeout=30s"]
    shown = call(command, inside=network)
    assert shown.stdout == "1\n"
    assert 'is "BUSY", so --until value:IDLE does not hold' in shown.stderr


def test_an_error_page_lacks_nothing(page, look):
    page.reply = text("", 503)
    assert look("--url", page.url, "--until", "lacks:BUSY") == (None, "HTTP 503")


def test_a_status_is_a_condition_but_no_answer_is_unknown(page, look):
    page.reply = text("sessions are open", 503)
    assert look("--url", page.url, "--until", "http:200") == (1, "HTTP 503")
    assert look("--url", page.url, "--until", "http:503") == (0, "HTTP 503")
    assert look("--url", "http://127.0.0.1:9/", "--until=http:503") == (None, "connection refused")


@pytest.mark.parametrize("until", [[], ["--until", "http:200"]], ids=["count", "status"])
def test_a_refusal_and_a_redirect_name_their_remedies(until, page, look):
    page.reply = text("", 401)
    assert "--header or --token-file" in look("--url", page.url, *until)[1]
    page.reply = text("", 308, Location="/status/")
    assert look("--url", page.url, *until)[1].endswith(f"give the URL {page.url}/")
    assert len(page.requests) == 2


@pytest.mark.parametrize(
    ("script", "condition", "expected"),
    [
        ("exit 3", "exit:0", (1, "exit status 3")),
        ("exit 3", "exit:3", (0, "exit status 3")),
        ("kill -9 $$", "exit:137", (None, "sh was killed by KILL")),
        ("true", "empty", (0, "empty")),
        ("seq 100000", "contains:99999", (0, '"' + "\n".join(map(str, range(1, 24))) + '\n..."')),
        ("(sleep 0.3; echo job) &", "lacks:job", (1, '"job"')),
        ("(sleep 0.3; echo job) &", "empty", (1, '"job"')),
        ("exit 1", "empty", (None, "sh exited with status 1")),
        ("exit 1", "lacks:job", (None, "sh exited with status 1")),
        ("echo inactive; exit 3", "value:inactive", (0, '"inactive"')),
        ("echo usage; exit 2", "value:inactive", (None, "sh exited with status 2")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_program_gives_a_condition(script, condition, expected, look):
    assert look("--count-exec", f"sh -c '{script}'", "--until", condition) == expected


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["tcp", "udp"])
def test_a_port_is_closed_once_nothing_listens(kind, start, network, look):
    script = (
        f"import socket, sys; s = socket.socket(type={int(kind)}); s.bind(('127.0.0.1', 3901))\n"
        "if s.type == socket.SOCK_STREAM: s.listen()\n"
        "print('ready', flush=True); import time; time.sleep(600)"
    )
    listener = start(["python3", "-c", script], inside=network)
    listener.wait_for_line("ready")
    assert look("--until", "closed:3901") == (1, "open")
    assert look("--until", "closed:3902") == (0, "closed")
    listener.close()
    assert look("--until", "closed:3901") == (0, "closed")


def test_a_real_gauge_that_has_no_series_yet_is_0(page, look):
    registry = prometheus_client.CollectorRegistry()
    gauge = prometheus_client.Gauge("calls", "Calls", ["type"], registry=registry)
    page.reply = text(prometheus_client.generate_latest(registry))
    assert look("--url", page.url, "--metric", "calls")[0] == 0
    gauge.labels("UDP").set(2)
    page.reply = text(prometheus_client.generate_latest(registry))
    assert look("--url", page.url, "--metric", "calls")[0] == 2


def test_the_counts_of_several_sources_add_up(page, look):
    page.reply = text('{"calls":2}')
    options = ["--url", page.url, "--field", "calls", "--count-exec", "echo 3"]
    assert look(*options) == (5, "calls is 2, and the number from echo is 3")
    page.reply = text("", 500)
    assert look(*options) == (None, f"source 1, calls at {page.url}: HTTP 500")


@pytest.mark.parametrize(
    ("output", "expected"), [("NOERROR 10.0.0.2", 0), ("NOERROR 10.0.0.7", 1), ("SERVFAIL", 1)]
)
def test_every_condition_on_one_source_must_hold(output, expected, look):
    conditions = ["--until", "contains:NOERROR", "--until", "lacks:10.0.0.7"]
    assert look("--count-exec", f"echo {output}", *conditions)[0] == expected


def test_each_request_has_its_own_method_and_body(guarded, page, network):
    backend = guarded(
        *("--notify-url", page.url, "--notify-method", "PUT", "--notify-data", '{"on": false}'),
        *("--notify-url", page.url, "--notify-method", "POST", "--notify-data", "false"),
        *("--stop-url", page.url, "--stop-data", "a", "--stop-url", page.url, "--stop-data", "b"),
        *("--probe-timeout", "30s"),
        inside=network,
    )
    backend.stop()
    backend.wait_for_signal()
    assert [(request.method, request.body) for request in page.requests] == [
        ("PUT", b'{"on": false}'),
        ("POST", b"false"),
        ("POST", b"a"),
        ("POST", b"b"),
    ]


@pytest.mark.parametrize("header", ["X-Secret:", "X-Secret;"])
def test_an_empty_header_is_sent(header, page, look):
    look("--url", page.url, "--header", header)
    assert page.requests[0].headers.get_all("X-Secret") == [""]


def test_calls_come_in_order_around_the_condition(guarded, page, network):
    page.reply = text("BUSY")
    backend = guarded(
        *("--notify-url", f"{page.url}/jobs-off", "--notify-url", f"{page.url}/node-off"),
        *("--url", page.url, "--until", "value:IDLE", "--stop-url", f"{page.url}/stop"),
        *("--probe-timeout", "30s"),
        inside=network,
    )

    def calls():
        return [request.path.split("/")[-1] for request in page.requests if request.method != "GET"]

    drain = backend.stop()
    drain.wait_for_event("phase", phase="count")
    assert drain.wait_for_event("count", count=1)["message"] == 'the page is "BUSY"'
    assert backend.is_left_alone()
    assert calls() == ["jobs-off", "node-off"]
    page.reply = text("IDLE")
    backend.wait_for_signal()
    assert calls() == ["jobs-off", "node-off", "stop"]
    assert drain.summary["verdict"] == "clean"


def test_a_drain_that_ends_early_says_what_it_last_saw(hooked, page, network):
    page.reply = text('{"state":"BUSY"}')
    condition = ["--url", page.url, "--field", "state", "--until", "value:IDLE"]
    drain = hooked(*condition, "--probe-timeout", "30s", inside=network).stop()
    drain.wait_for_event("count", count=1)
    drain.signal(signal.SIGINT)
    assert 'state is "BUSY"' in drain.summary["message"]
    assert "1 connection" not in drain.summary["message"]


def test_on_deadline_abandon_neither_calls_nor_signals(hooked, page, network):
    options = ["--until", "closed:8080", "--stop-url", page.url, "--deadline", "0.5s"]
    backend = hooked(*options, "--on-deadline", "abandon", inside=network)
    assert backend.stop().wait() in (3, 4)  # It is 4 if the machine was too slow for one poll.
    assert backend.is_left_alone()
    assert page.requests == []
