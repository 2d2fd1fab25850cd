"""The help, the man page and the completions, in the programs that read them."""

import os

import pytest
from option_tables import commands, presets_in_man_page, printed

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


def test_each_help_fits_one_screen_and_has_an_example():
    assert len(commands()) >= 12
    for command in ["", *commands()]:
        text = printed(*command.split(), "--help")
        assert len(text.splitlines()) <= 45, command
        assert f"ebbtide {command}" in text.partition("\nExample:\n")[2]
        everything = printed(*command.split(), "--help-all")
        assert [line for line in (text + everything).splitlines() if len(line) > 80] == []
        assert text == everything or "--help-all" in text


def test_the_help_explains_four_presets_and_names_the_others():
    presets = printed("run", "--help").partition("\nPresets:\n")[2].partition("\n\n")[0]
    explained, servers = presets.split("Servers:")
    general = [line.split()[0] for line in explained.strip().splitlines()]
    assert general == ["auto", "http", "graceful", "worker"]
    assert sorted(general + servers.split()) == sorted(presets_in_man_page())


def test_what_only_the_fleets_policy_writes_is_in_no_help():
    for words in (["drain", "--help-all"], ["manual"], ["completion", "bash"]):
        text = printed(*words).replace("\\-", "-")
        assert ("--ignore-idle" in text, "--fact" in text) == (True, False)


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
