"""Rolling restarts of the nginx examples, under clients that never retry."""

import pytest

from cluster.traffic import http_load


def restart_under_load(web):
    """The old pods, and the requests that were running while any of them stopped."""
    old = web.start()
    with http_load(web.namespace.cluster, web.address) as requests:
        web.restart(old)
    first, last = min(life.deleted_at for life in old), max(life.gone_at for life in old)
    during = {r.kind for r in requests if r.end > first and r.start < last}
    assert during == {"fast", "slow", "keep-alive"}
    return old, [request for request in requests if request.error]


@pytest.mark.parametrize("name", ["wrapper", "hook", "inject", "sidecar"])
def test_a_restart_loses_nothing(nginx, namespace, name):
    """The images hold no shell, and the pods are non-root, read-only and without capabilities."""
    old, failed = restart_under_load(nginx(name))

    assert failed == []
    for life in old:
        assert life.ending["exitCode"] == 0
        assert life.ending["message"].startswith("drained after")
        assert "ebbtide: drained after" in life.log
    assert namespace.events("FailedPreStopHook") == []


def test_the_same_restart_without_ebbtide_loses_requests(nginx):
    web = nginx("wrapper")
    web.container["command"] = web.container.pop("args")

    _, failed = restart_under_load(web)

    assert {"slow", "keep-alive"} & {request.kind for request in failed}
