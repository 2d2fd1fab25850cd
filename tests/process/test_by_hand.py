"""A drain that a person runs, in a shell inside tmux."""

import os
import re
import shlex
import signal
import subprocess
import termios

import psutil
import pytest

from support.binary import binary
from support.process import environment
from support.recorder import received
from support.waiting import stays, wait_until

PORT = 8080


class Window:
    """An 80 by 24 terminal with dash in it, which never repairs a terminal's modes as bash does."""

    def __init__(self, start, network, folder):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        start([*self._tmux, "-D"], {"LC_ALL": "C.UTF-8"}, inside=network)
        wait_until((folder / "tmux").exists, "tmux")
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "env", "PS1=ready> ", "dash", "-i")
        self.expect("ready>")
        shell, self._path = self.tmux("display", "-p", "#{pane_pid} #{pane_tty}").split()
        self._shell = psutil.Process(int(shell))
        self.usual_modes = self.modes()

    def tmux(self, *words):
        return subprocess.check_output([*self._tmux, "-N", *words], env=environment(), text=True)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def expect(self, pattern):
        """Returns the first screen that has it."""
        return wait_until(lambda: re.search(pattern, self.screen()), repr(pattern)).string

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def drain(self, *options):
        self.press(shlex.join(map(str, [binary(), "drain", *options])), "Enter")
        self.expect("q abandon")

    @property
    def job(self):
        (child,) = self._shell.children()
        return child

    def status(self):
        wait_until(lambda: not self._shell.children(), "the drain to end")
        self.press("echo status=$?", "Enter")
        return int(re.search(r"status=(\d+)", self.expect(r"status=\d+"))[1])

    def modes(self):
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(descriptor)
        finally:
            os.close(descriptor)

    def close(self):
        print(self.screen())


@pytest.fixture
def window(start, network, folder, keep):
    return keep(Window(start, network, folder))


@pytest.fixture
def server(backend, network, keep):
    """A server with a client that never leaves."""
    process = backend("--listen", PORT, "--exit-on", "TERM", inside=network)
    keep(network.connect(PORT))
    return process


def stopping(server):
    return ["--pid", server.pid, "--signal", "TERM"]


def test_it_has_no_deadline_and_only_a_capital_s_signals(window, server):
    window.drain(*stopping(server))
    screen = window.expect("waiting for")
    assert "no deadline" in screen
    assert "extend" not in screen
    window.press("F4")  # Its code is ESC O S.
    assert stays(lambda: not received(server))
    window.expect("Shift.S signal now")
    wait_until(lambda: window.press("s") or "press Shift+S" in window.screen(), "the hint")
    assert stays(lambda: not received(server))
    window.press("S")
    assert window.status() == 0
    assert received(server) == ["TERM"]
    assert window.modes() == window.usual_modes
    assert "q abandon" not in window.screen()


def test_e_extends_the_deadline_and_q_abandons(window, server):
    window.drain(*stopping(server), "--deadline", "59m")
    window.expect(r"58m\d+s left")
    window.press("e")
    window.expect(r"59m\d+s left")
    window.press("q")
    assert window.status() == 130
    assert "the backend was not signalled" in window.screen()
    assert received(server) == []
    assert window.modes() == window.usual_modes


def test_the_view_does_not_overwrite_what_a_call_prints(window, server, folder):
    script = folder / "flush"
    script.write_text(
        f"printf flushing; until [ -e {folder}/done ]; do sleep 0.05; done; echo ' ok'\n"
    )
    words = [binary(), "drain", *stopping(server), "--notify-exec", f"sh {script}"]
    window.press(shlex.join(map(str, words)), "Enter")
    window.expect("(?m)^flushing")
    assert stays(lambda: "flushing" in window.screen(), 0.5)
    (folder / "done").touch()
    assert re.search("(?m)^flushing ok *$", window.expect("q abandon"))


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1"])
def test_a_signal_leaves_the_terminal_as_it_was(name, window, server):
    window.drain(*stopping(server))
    assert window.modes() != window.usual_modes
    number = signal.Signals[f"SIG{name}"]
    window.job.send_signal(number)
    assert window.status() == 128 + number
    assert window.modes() == window.usual_modes


def test_the_view_and_the_keys_come_back_with_the_job(window, server):
    window.drain(*stopping(server))
    window.press("C-z")
    window.expect("Stopped")
    assert window.modes() == window.usual_modes
    window.press("bg; echo in the back$?", "Enter")
    assert "q abandon" not in window.expect("back0")
    assert stays(lambda: window.job.status() != psutil.STATUS_STOPPED)
    window.press("fg", "Enter")
    window.expect("q abandon")
    wait_until(lambda: window.modes() != window.usual_modes, "the keys")
    window.press("q")
    assert window.status() == 130
    assert window.modes() == window.usual_modes


def test_the_busy_peer_comes_first_with_its_port(window, network, keep):
    listener = keep(network.listen(PORT))
    for host in range(10, 30):
        client = keep(network.connect(PORT, source=f"127.0.0.{host}"))
        keep(listener.accept()[0]).sendall(b"welcome")
        client.recv(7)
    busy = keep(network.connect(PORT, source="127.0.0.99"))
    busy.sendall(b"GET /report HTTP/1.1\r\nHost: shop\r\n\r\n")
    window.drain("--port", PORT)
    window.expect(rf"STATES *\n{PORT} +127.0.0.99:{busy.getsockname()[1]} (.*\n){{6}}and 15 more")
