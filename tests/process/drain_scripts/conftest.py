import pytest

from drain_scripts import hook
from support.binary import KUBERNETES


@pytest.fixture
def pod(container, network):
    """Its PID 1 outlives the server, so that the hook's exit status can be seen."""
    setup = "mount -n -t tmpfs run /run; mount -n -t tmpfs mnt /mnt; mkdir /run/nats /mnt/shared"
    made = container(["sh", "-c", "echo up; exec sleep 600"], KUBERNETES, network, setup)
    made.wait_for_line("up")
    return made


@pytest.fixture
def begin_hook(request, start, folder):
    """Starts a project's line, in `pod` unless `inside` names another place."""

    def begin(project, inside=None, env=None):
        command, variables = hook(project, folder)
        return start(command, variables | (env or {}), inside or request.getfixturevalue("pod"))

    return begin
