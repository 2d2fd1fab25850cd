"""The recipes of examples/recipes send pinned clients away, and without them those clients stay."""

import pytest
import rehearsed
from rehearsed import QUICK

SERVERS = {
    "express": rehearsed.express,
    "uvicorn": rehearsed.uvicorn,
    "go": rehearsed.go,
}


@pytest.mark.parametrize("name", SERVERS)
def test_with_the_recipe_pinned_clients_leave_and_lose_nothing(name, folder):
    server = SERVERS[name](folder, recipe=True)
    server.env["EBBTIDE_MARK_FILE"] = server.mark
    result = server.rehearse(*QUICK, "--clients=pinned")
    result.assert_lost_nothing()
    assert result.findings == ["clean"]
    assert result.run["summary"].startswith("drained")


@pytest.mark.parametrize("name", SERVERS)
def test_without_the_recipe_they_stay_until_the_deadline(name, folder):
    server = SERVERS[name](folder, recipe=False)
    server.env["EBBTIDE_MARK_FILE"] = server.mark
    result = server.rehearse(*QUICK, "--clients=pinned", "--deadline=3s")
    assert result.findings == ["pinned_clients"]
    assert result.run["seconds"] >= 3


@pytest.mark.parametrize("name", SERVERS)
def test_until_the_mark_exists_a_recipe_changes_nothing(name, folder):
    server = SERVERS[name](folder, recipe=True)
    server.env["EBBTIDE_MARK_FILE"] = server.mark
    elsewhere = f"--mark-file={folder}/other"
    result = server.rehearse(*QUICK, "--clients=pinned", "--deadline=3s", elsewhere)
    assert result.findings == ["pinned_clients"]
