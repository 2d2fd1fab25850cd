"""One container that is stopped as a kubelet would stop it, with ebbtide or in another way."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Sequence

from support.binary import KUBERNETES, ebbtide
from support.namespaces import Container
from support.process import Command, Event, Process


class Pod:
    """Runs `command` as a container. `guard` says what stands between the stop and the server:

    - `wrapper`: `ebbtide run` with `options`.
    - `hook`: `ebbtide drain` with `options` as the preStop hook.
    - A number: a preStop hook that sleeps for that many seconds.

    Without the wrapper, PID 1 is tini, so that a server with no handler dies of `stop_signal` too.
    """

    def __init__(
        self,
        command: Command,
        guard: str | float,
        options: Sequence[object] = (),
        stop_signal: int = signal.SIGTERM,
    ):
        init = ebbtide("run", *options, "--") if guard == "wrapper" else ["tini", "--"]
        self.container = Container([*init, *command], KUBERNETES)
        self._guard, self.options, self._stop_signal = guard, options, stop_signal
        self._hook: Process | None = None
        self._kubelet = threading.Thread(target=self._stop)
        self._begun = self._ended = 0.0

    def stop(self) -> float:
        """Begin the stop, and return its time on the monotonic clock."""
        if self._guard == "hook":
            command = [*self.container.enter, *ebbtide("drain", *self.options)]
            self._hook = Process(command, KUBERNETES)
        self._begun = time.monotonic()
        self._kubelet.start()
        return self._begun

    def _stop(self) -> None:
        if self._hook:
            self._hook.popen.wait()
        elif not isinstance(self._guard, str):
            time.sleep(self._guard)
        if self.container.running:
            # It may still end at any moment, if its hook has signalled it.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.container.pid, self._stop_signal)
        self.container.popen.wait()
        self._ended = time.monotonic()

    def wait(self, grace_period: float = 30) -> float:
        """Return how many seconds the stop took. The container is killed at its grace period."""
        self._kubelet.join(self._begun + grace_period - time.monotonic())
        if self._kubelet.is_alive():
            self.container.signal(signal.SIGKILL)
            self._kubelet.join()
        return self._ended - self._begun

    @property
    def drain(self) -> Process:
        """The process that has ebbtide's log."""
        return self._hook or self.container

    @property
    def summary(self) -> Event:
        return self.drain.summary

    def close(self) -> None:
        print(self.drain)
        self.container.close()
        if self._hook:
            self._hook.close()
