"""A process whose output can be waited for, and which leaves nothing behind."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any, Self, TypeVar

import psutil

from support.waiting import PATIENCE

T = TypeVar("T")
Event = dict[str, Any]
Command = Iterable[object]
"""The words of a command line; each goes through `str`."""

# A shell starts background jobs with these ignored, and children would inherit that. They do not
# inherit a handler.
for _number in (signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def environment(extra: Mapping[str, object] | None = None) -> dict[str, str]:
    """Our environment, less whatever would configure ebbtide, plus `extra`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("EBBTIDE_", "KUBERNETES_"))}
    kept["PATH"] = kept.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def signal_program(launcher: subprocess.Popen[Any], name: str, number: int) -> None:
    """Signal the topmost process called `name` from `launcher` down, if that still runs."""
    if launcher.poll() is None:
        top = psutil.Process(launcher.pid)
        for process in [top, *top.children(recursive=True)]:
            if process.name() == name:
                process.send_signal(number)
                return


@dataclass(frozen=True)
class Line:
    stream: str
    text: str
    seen_at: float  # time.monotonic()


class Process:
    """Starts `command` in a new session, with both outputs on pipes as in a container.

    Further keyword arguments go to `subprocess.Popen`.
    """

    def __init__(self, command: Command, env: Mapping[str, object] | None = None, **popen: Any):
        self.command = [str(word) for word in command]
        self.lines: list[Line] = []
        self._changed = threading.Condition()
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.popen = subprocess.Popen(
            self.command, env=environment(env), start_new_session=True, **(pipes | popen)
        )
        streams = {"stdout": self.popen.stdout, "stderr": self.popen.stderr}
        self._open = {name for name, pipe in streams.items() if pipe}
        for name in list(self._open):
            threading.Thread(target=self._read, args=(name, streams[name]), daemon=True).start()

    def _read(self, stream: str, pipe: IO[bytes]) -> None:
        with pipe:
            for raw in pipe:
                line = Line(stream, raw.decode(errors="backslashreplace"), time.monotonic())
                with self._changed:
                    self.lines.append(line)
                    self._changed.notify_all()
        with self._changed:
            self._open.remove(stream)
            self._changed.notify_all()

    @property
    def pid(self) -> int:
        return self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def stdout(self) -> str:
        return "".join(line.text for line in self.lines if line.stream == "stdout")

    @property
    def stderr(self) -> str:
        return "".join(line.text for line in self.lines if line.stream == "stderr")

    def descriptors(self) -> list[str]:
        return os.listdir(f"/proc/{self.pid}/fd")

    def signal(self, number: int) -> None:
        assert self.running, f"already gone: {self}"
        os.kill(self.pid, number)

    def wait(self, timeout: float = PATIENCE) -> int:
        """Return the exit status, negative for a signal, once the output has been read."""
        try:
            status = self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout:g}s: {self}") from None
        with self._changed:
            # Bounded, because a descendant that lives on keeps the pipes open.
            self._changed.wait_for(lambda: not self._open, 2)
        return status

    def wait_for_output(self, find: Callable[[], T | None], what: str, timeout: float) -> T:
        """Return the first true result of `find`, which is asked after each new line."""
        with self._changed:
            self._changed.wait_for(lambda: find() or not self._open, timeout)
            found = find()
        assert found, f"never saw {what}: {self}"
        return found

    def wait_for_line(self, text: str, times: int = 1, timeout: float = PATIENCE) -> Line:
        """Wait until `times` lines of either output contain `text`; return the last of those."""
        return self.wait_for_output(
            lambda: [line for line in self.lines if text in line.text][times - 1 :],
            f"{text!r} {times} time(s)",
            timeout,
        )[0]

    def events(self, name: str | None = None, **fields: object) -> list[Event]:
        """The lines of ebbtide's JSON log so far, of one event and with these fields if given."""
        wanted = fields | ({"event": name} if name else {})
        logged = (
            json.loads(line.text)
            for line in self.lines
            if line.stream == "stderr" and line.text.startswith("{")
        )
        return [event for event in logged if wanted.items() <= event.items()]

    def wait_for_event(self, name: str, timeout: float = PATIENCE, **fields: object) -> Event:
        what = f"the event {name} {fields}"
        return self.wait_for_output(lambda: self.events(name, **fields), what, timeout)[0]

    @property
    def summary(self) -> Event:
        """The summary of the drain, waited for."""
        return self.wait_for_event("summary")

    def close(self) -> None:
        """Kill the process, its descendants, and the orphans left in its session."""
        doomed = []
        if self.running:
            leader = psutil.Process(self.popen.pid)
            doomed = [leader.pid, *(child.pid for child in leader.children(recursive=True))]
        for pid in doomed + psutil.pids():
            with contextlib.suppress(ProcessLookupError):
                if pid in doomed or os.getsid(pid) == self.popen.pid:
                    os.kill(pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        output = "".join(f"  {line.stream}: {line.text[:2000]}" for line in self.lines[-60:])
        return f"$ {shlex.join(self.command)}\n{output}  status: {self.popen.poll()}"
