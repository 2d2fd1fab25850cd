"""Traffic that `sleep 10` serves, on unchanged servers and with the defaults for a pod.

The control is a stop that ends 3 s after its request, as one does that sees none of this traffic.
"""

import signal

import pytest

from support.load import Balancer, Load
from support.namespaces import LOOPBACK
from support.pod import Pod
from support.servers.applications import Grpc, HttpClient, Node
from support.servers.php import NginxAndPhp
from support.servers.web import Nginx
from support.waiting import wait_until

CONTROL = 3
with_a_control = pytest.mark.parametrize("guard", ["wrapper", "hook", CONTROL])


def stop_under(load, pod, lag, warm_up=3):
    wait_until(lambda: len(load.results) >= warm_up, "the first requests")
    load.stop(at=pod.stop() + lag)
    pod.wait()


def assert_only_the_control_loses(load, guard):
    assert (load.failed > 0) == (guard == CONTROL), f"{load.failed} of {len(load.results)} failed"


@with_a_control
def test_a_pooling_balancer_that_lets_go_late(guard, folder, keep, start):
    nginx = Nginx(folder)
    pod = keep(Pod(nginx.command, guard, ["--preset", "nginx"], signal.SIGQUIT))
    nginx.wait_ready()
    balancer = Balancer(folder, nginx.port)
    start(balancer.command)
    LOOPBACK.wait_for_port(balancer.port)
    load = keep(Load(lambda: HttpClient(balancer.port), 0.05, clients=2, pooled=True))
    if guard == "hook":  # With no target, a hook counts first, and would wait for the idle pool.
        pod.options = ["--preset", "nginx", "--process", "nginx"]
    stop_under(load, pod, lag=7)
    assert_only_the_control_loses(load, guard)


@with_a_control
def test_sparse_requests_and_a_late_balancer(guard, folder, keep):
    node = Node(folder)
    pod = keep(Pod(node.command, guard))
    node.wait_ready()
    load = keep(Load(node.client, 1 / 0.7))
    stop_under(load, pod, lag=8, warm_up=1)
    assert_only_the_control_loses(load, guard)


@with_a_control
def test_php_fpm_on_a_unix_socket_behind_a_sidecar(guard, folder, keep, start):
    site = NginxAndPhp(folder, workers=4)
    pod = keep(Pod(site.php.command, guard, ["--preset", "php-fpm"], signal.SIGQUIT))
    start(site.nginx.command)
    site.wait_ready()
    slow = keep(site.begin())
    load = keep(Load(site.client, 0.05))
    wait_until(lambda: len(load.results) >= 3, "the first requests")
    load.stop(at=pod.stop() + 6)
    assert slow.finish() == (guard != CONTROL)
    pod.wait()
    assert_only_the_control_loses(load, guard)


@with_a_control
def test_a_server_that_resets_its_connections(guard, folder, keep, start):
    upstream = Nginx(folder)
    start(upstream.command)
    upstream.wait_ready()
    haproxy = Balancer(folder, upstream.port, resets=True)
    pod = keep(Pod(haproxy.command, guard, ["--preset", "haproxy"], signal.SIGUSR1))
    LOOPBACK.wait_for_port(haproxy.port)
    load = keep(Load(lambda: HttpClient(haproxy.port), 0.1))
    stop_under(load, pod, lag=6)
    assert_only_the_control_loses(load, guard)


@pytest.mark.parametrize("kind", [Node, Grpc])
def test_a_real_stream_is_waited_for_and_an_idle_pool_is_not(kind, folder, keep):
    server = kind(folder)
    pod = keep(Pod(server.command, "wrapper", ["--preset", "auto", "--sleep", "3s"]))
    server.wait_ready()
    idle, streaming = keep(server.client()), keep(server.client())
    assert idle.request(0.1) and streaming.request(0.1)
    pod.stop()
    assert streaming.get("/stream/50")
    pod.wait()
    assert (pod.summary["outcome"], pod.summary["verdict"]) == ("drained", "clean")
    assert pod.summary["signalled"] > 4.5
