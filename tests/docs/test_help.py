"""The help, the man page and the completions, in the programs that read them."""

import os
import re

import pytest

from support.binary import binary
from support.terminal import Terminal

COMPLETIONS = [
    ("ebbtide dr", "drain"),
    ("ebbtide machine rel", "release"),
    ("ebbtide run --exit-t", "--exit-timeout"),
    ("ebbtide drain --preset pgb", "pgbouncer"),
    ("ebbtide rollout wait deploy/web --kubec", "--kubeconfig"),
    ("ebbtide machine hook --provider gar", "gardener"),
]


def test_each_help_fits_two_screens_and_has_an_example(call):
    commands = re.findall(r"^  (\w+(?: \w+)?)  ", call([binary(), "--help"]).stdout, re.M)
    assert len(commands) >= 12
    for command in commands:
        lines = call([binary(), *command.split(), "--help"]).stdout.splitlines()
        assert len(lines) <= (84 if command == "rehearse" else 72)  # it adds to run's options
        assert [line for line in lines if len(line) > 80] == []
        assert lines[-2] == "Example:"
        assert f"ebbtide {command}" in lines[-1]


def test_the_man_page_renders_without_a_warning(call, folder):
    (folder / "ebbtide.1").write_text(call([binary(), "manual"]).stdout)
    page = call(["groff", "-ww", "-man", "-Tascii", "-P-cbou", folder / "ebbtide.1"])
    assert page.stderr == ""
    assert "--ignore-idle TIME" in page.stdout


@pytest.fixture
def script(call, folder):
    def write(shell, name):
        (folder / name).write_text(call([binary(), "completion", shell]).stdout)
        (folder / "ebbtide").symlink_to(binary())
        return folder / name

    return write


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_tab_completes(shell, script, start, keep, folder):
    script(shell, "_ebbtide")
    command, load = {
        "bash": (["bash", "--norc", "-i"], f"source {folder}/_ebbtide"),
        "zsh": (["zsh", "-f", "-i"], f"fpath+={folder}; autoload compinit; compinit -u -D"),
    }[shell]
    terminal = keep(Terminal())
    terminal.resize(24, 200)
    start([*terminal.login, *command], {"TERM": "dumb", "HOME": folder})
    terminal.type(f'{load}; ebbtide() {{ echo "got [$*]"; }}; echo loaded$?\n')
    terminal.expect("loaded0")
    for typed, word in COMPLETIONS:
        terminal.type(f"{typed}\t\n")
        terminal.expect("got [")
        assert terminal.expect("]").rstrip("=]").split() == [*typed.split()[1:-1], word]


def test_fish_completes(script, call, folder):
    path = script("fish", "ebbtide.fish")
    env = {"HOME": folder, "PATH": f"{folder}:{os.defpath}"}
    for typed, word in COMPLETIONS:
        offered = call(
            ["fish", "--no-config", "-c", f"source {path}; complete -C '{typed}'"], env=env
        )
        assert [line.split("\t")[0] for line in offered.stdout.splitlines()] == [word]
