"""The inits under test. A scenario that takes `tini` or `dumb_init` runs twice, against Debian's
binary and against ebbtide under that name, and both must do what it expects."""

import pytest

from support.binary import binary
from support.inits import original, stand_in
from support.terminal import Terminal


def _command(name, folder):
    if name == "run":
        return [binary(), "run"]
    maker, program = name.split(":")
    return [original(program) if maker == "debian" else stand_in(program, folder)]


@pytest.fixture(params=["debian:tini", "ebbtide:tini"])
def tini(request, folder):
    return _command(request.param, folder)[0]


@pytest.fixture(params=["debian:dumb-init", "ebbtide:dumb-init"])
def dumb_init(request, folder):
    return _command(request.param, folder)[0]


@pytest.fixture(params=["run", "ebbtide:tini", "ebbtide:dumb-init"])
def init(request, folder):
    """The words before `--`, for ebbtide under each of its names unless a test lists others."""
    return _command(request.param, folder)


@pytest.fixture
def terminal(keep):
    return keep(Terminal())
