"""The settle phase: serving on until clients have stopped coming."""

import signal
import sys
import time

import pytest

from support.binary import KUBERNETES, ebbtide
from support.clients import Arrivals, get
from support.guarded import EXITS
from support.inits import without_netlink
from support.page import connections
from support.programs import program
from support.recorder import recorder, wait_ready
from support.waiting import stays

SERVER = ["--listen", 8080, "--listen", 9090, *EXITS]
SETTLE = ["--settle", "1.5s", "--max-delay", "50s"]
both_paths = pytest.mark.parametrize("via", [[], without_netlink()], ids=["netlink", "proc"])


def has_settled(drain):
    return bool(drain.events("phase", phase="count"))


def requests_through_a_stop(server, network, seconds):
    """The status of each request, with new ones coming for `seconds` after TERM."""
    server.wait_for_line("server ready")
    load = Arrivals(lambda: get(8080, "/0.5", network))
    time.sleep(0.3)
    server.signal(signal.SIGTERM)
    time.sleep(seconds)
    return load.results()


def test_with_the_defaults_new_connections_are_served_for_13_seconds(container, network):
    run = container(ebbtide("run", "--", *program("plain_server", 8080)), KUBERNETES, network)
    assert set(requests_through_a_stop(run, network, 13)) == {200}
    assert run.wait() == 128 + signal.SIGTERM
    assert (run.summary["outcome"], run.summary["verdict"]) == ("drained", "clean")
    assert "later than a 10s sleep" in run.summary["message"]


def test_control_the_bare_server_loses_requests(start, network):
    server = start(program("plain_server", 8080), inside=network)
    assert None in requests_through_a_stop(server, network, 0.3)


@both_paths
@pytest.mark.parametrize("lasting", [False, True], ids=["instant", "lasting"])
def test_arrivals_hold_the_settle_phase(lasting, via, guarded, network, keep):
    def arrive():
        client = network.connect(8080)
        keep(client) if lasting else client.close()

    backend = guarded(*SETTLE, child=SERVER, via=via, inside=network)
    load = keep(Arrivals(arrive, 0.1))
    drain = backend.stop()
    drain.wait_for_event("phase", phase="settle")
    assert stays(lambda: not has_settled(drain), 2.2)
    load.close()
    drain.wait_for_event("phase", phase="count")


@pytest.mark.parametrize(
    ("options", "port", "source"),
    [
        (["--ignore-port", 9090], 9090, None),
        (["--ignore-peer", "127.0.0.9/32"], 8080, "127.0.0.9"),
        ([], 15001, None),
    ],
    ids=["ignored port", "ignored peer", "sidecar"],
)
def test_these_are_not_arrivals(options, port, source, guarded, backend, network, keep):
    backend("--listen", 15001, name="sidecar", inside=network)
    server = guarded(*SETTLE, *options, child=SERVER, inside=network)
    keep(Arrivals(lambda: network.accepts(port, source)))
    assert server.stop().wait() == 0


def test_clients_that_leave_are_not_arrivals(guarded, network, keep):
    backend = guarded(*SETTLE, child=SERVER, inside=network)
    clients = [keep(network.connect(8080)) for _ in range(100)]
    drain = backend.stop()
    while not has_settled(drain):
        clients.pop().close()
        time.sleep(0.1)
    assert len(clients) > 0


@both_paths
def test_our_own_polls_are_not_arrivals(via, network, serve, call):
    def reply_and_close(handler):
        connections(0)(handler)
        handler.close_connection = True

    page = serve(reply_and_close, network.listen(8080))
    call(
        [*via, *ebbtide("drain", *SETTLE, "--deadline", "1m", "--url", page.url, "--port", 8080)],
        inside=network,
    )
    assert len(page.requests) > 2


def test_max_delay_ends_it_with_a_warning(guarded, network, keep):
    backend = guarded("--settle", "10s", "--max-delay", "1s", child=SERVER, inside=network)
    keep(Arrivals(lambda: network.accepts(8080)))
    drain = backend.stop()
    assert "--max-delay" in drain.wait_for_event("still_arriving")["message"]
    assert drain.wait() == 0


UDP_SERVER = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 5353)); "


@pytest.mark.parametrize(
    ("child", "delay"),
    [
        (recorder(), 0),
        (recorder("--listen", 8080), 10),
        ([sys.executable, "-uc", UDP_SERVER + "print('child ready 0'); s.recv(1)"], 10),
    ],
    ids=["batch job", "tcp", "udp"],
)
def test_only_a_backend_with_a_port_gets_the_default_sleep(child, delay, container, network, keep):
    keep(network.listen(15001))  # a sidecar's
    run = container(ebbtide("run", "--", *child), KUBERNETES, network)
    wait_ready(run)
    run.signal(signal.SIGTERM)
    assert run.wait_for_event("plan")["delay"] == delay
