"""The shop under load: as written, observed and injected. bench/fleet.py is the long form."""

from cluster.deployment import side_by_side
from cluster.shop import WORKLOADS, open_shop

LOSE_AS_WRITTEN = {"web", "checkout", "cart", "reports", "db"}
NO_HARM = (0, 0, 0, 0)


def test_injection_takes_nothing_away_and_observing_changes_nothing(
    cluster, policy, images, prometheus
):
    assert images.ebbtide

    def restart(mode):
        with open_shop(cluster, mode) as shop:
            with shop.under_load() as tallies:
                shop.restart()
            for name, tally in tallies.items():  # pytest shows this only for a failed test
                (life,) = tally.stops
                print(mode, name, tally.harm, {*tally.errors}, life.seconds_to_go, life.endings)
            assert shop.namespace.events("FailedPreStopHook") == []
        return tallies

    written, observed, injected = side_by_side(restart, [None, "observe", "true"])

    assert len(prometheus.query("max_over_time(up[5m]) == 1")) >= 3 * (len(WORKLOADS) - 1)
    assert all(injected[name].errors for name, load in WORKLOADS.items() if load)
    assert {name: injected[name].harm for name in WORKLOADS} == dict.fromkeys(WORKLOADS, NO_HARM)
    for tallies in (written, observed):
        harmed = {name for name, tally in tallies.items() if tally.harm != NO_HARM}
        assert {"checkout", "reports"} <= harmed <= LOSE_AS_WRITTEN

    old_sleeps = {"web": [0], "worker": [0], "db": [0], "orders": [10, 20], "audit": [0, 15]}
    for name, tally in observed.items():
        (life,) = tally.stops
        for summary, slept in zip(life.summaries, old_sleeps.get(name, [10]), strict=True):
            assert summary["observed"]
            assert slept <= summary["signalled"] < slept + 1, name

    # The polls are still waiting at the deadline, which ebbtide cannot know to be harmless.
    harmless = [tally for name, tally in injected.items() if name != "poll"]
    assert sum(tally.clean for tally in harmless) >= 0.9 * len(harmless)
