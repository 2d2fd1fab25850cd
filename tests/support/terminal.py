"""A real pseudo-terminal, with a test at its keyboard."""

import os
import select
import termios
import time

import psutil

from support.waiting import PATIENCE, wait_until

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Terminal:
    """Put `login` before the command of a session leader to give it this terminal."""

    def __init__(self) -> None:
        self._master, self._slave = os.openpty()
        self._unread = ""
        self.path = os.ttyname(self._slave)
        self.login = ("sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', self.path)

    def type(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def expect(self, text: str) -> str:
        """Read up to and including `text`, and return that. What was typed is echoed too."""
        give_up = time.monotonic() + PATIENCE
        while text not in self._unread:
            patience = max(give_up - time.monotonic(), 0)
            readable, _, _ = select.select([self._master], [], [], patience)
            assert readable, f"never saw {text!r} in {self._unread!r}"
            self._unread += os.read(self._master, 4096).decode(errors="replace")
        before, _, self._unread = self._unread.partition(text)
        return before + text

    def resize(self, rows: int, columns: int) -> None:
        termios.tcsetwinsize(self._master, (rows, columns))

    def stop_background_writers(self) -> None:
        """`stty tostop`."""
        modes = termios.tcgetattr(self._slave)
        modes[3] |= termios.TOSTOP
        termios.tcsetattr(self._slave, termios.TCSANOW, modes)

    @property
    def foreground(self) -> str | None:
        """The name of the process that leads the foreground group."""
        try:
            return str(psutil.Process(os.tcgetpgrp(self._master)).name())
        except psutil.NoSuchProcess:
            return None

    def wait_for_foreground(self, name: str) -> None:
        wait_until(lambda: self.foreground == name, f"{name} in the foreground")

    def close(self) -> None:
        """Hang up."""
        if self._master >= 0:
            os.close(self._master)
            os.close(self._slave)
            self._master = -1
