"""Fixtures that start things and clean up after them."""

import contextlib
import json
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.binary import binary, ebbtide
from support.guarded import Hooked, Wrapped
from support.namespaces import Container, Network
from support.page import Page
from support.process import Process
from support.recorder import recorder, wait_ready
from support.servers.postgres import Postgres


@contextlib.contextmanager
def open_folder():
    with tempfile.TemporaryDirectory(prefix="ebbtide-") as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture
def folder():
    """Like `tmp_path`, but open to servers that drop privileges, and short enough for a socket."""
    with open_folder() as path:
        yield path


@pytest.fixture(scope="session")
def installed():
    """A copy of the binary that any user can run, wherever the checkout is."""
    with open_folder() as path:
        yield Path(shutil.copy(binary(), path / "ebbtide"))


@pytest.fixture
def keep(folder):
    """`keep(thing)` returns it, and closes it after the test, before `folder` is removed."""
    with contextlib.ExitStack() as stack:

        def register(thing):
            stack.callback(thing.close)
            if isinstance(thing, Process):
                stack.callback(print, thing)  # pytest shows this only for a failed test
            return thing

        yield register


@pytest.fixture
def start(keep):
    """Starts a `Process`, in a `Network` or `Container` if `inside` names one."""

    def start_process(command, env=None, inside=None, **popen):
        return keep(Process([*(inside.enter if inside else ()), *command], env, **popen))

    return start_process


@pytest.fixture
def call(start):
    """Like `start`, but waits for the exit and checks its status."""

    def call_process(command, status=0, **options):
        process = start(command, **options)
        assert process.wait() == status, process
        return process

    return call_process


@pytest.fixture
def backend(start):
    """Starts a recorder with these options, and waits until it is ready."""

    def start_recorder(*options, name="child", **how):
        process = start(recorder("--name", name, *options), **how)
        wait_ready(process, name)
        return process

    return start_recorder


@pytest.fixture
def wrapped(start):
    """Starts a recorder under `run`."""
    return lambda *options, **how: Wrapped(start, *options, **how)


@pytest.fixture
def hooked(start):
    """Starts a recorder, for `drain` to stop."""
    return lambda *options, **how: Hooked(start, *options, **how)


@pytest.fixture(params=["wrapped", "hooked"])
def guarded(request):
    """Runs the test twice, since `run` and `drain` promise the same."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def count(start):
    """Returns the result of `count --json`, having checked that the exit status agrees."""

    def read_count(*options, via=(), **how):
        process = start([*via, *ebbtide("count", "--json", *options)], **how)
        assert process.wait() in (0, 4), process
        result = json.loads(process.stdout)
        assert (result["count"] is None) == (process.wait() == 4), process
        return result

    return read_count


@pytest.fixture
def container(keep):
    """Starts a `Container`."""
    return lambda *arguments, **options: keep(Container(*arguments, **options))


@pytest.fixture
def network(keep):
    """A network namespace for this test alone, so any port is free in it."""
    return keep(Network())


@pytest.fixture
def serve(keep):
    """Starts a `Page`."""
    return lambda *arguments, **options: keep(Page(*arguments, **options))


@pytest.fixture(scope="session")
def postgres():
    """A running PostgreSQL for tests that stop only what stands in front of it."""
    with open_folder() as path:
        server = Postgres(path)
        with Process(server.command) as process:
            server.wait_ready()
            yield server
            process.signal(signal.SIGINT)
            process.wait()
