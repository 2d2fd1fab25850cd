"""Writes the tables of docs/options.md from the binary's help.

Usage: TEST_EBBTIDE=BINARY PYTHONPATH=tests python3 tests/docs/option_tables.py
"""

import re
import statistics
import subprocess
from collections import defaultdict

from support.binary import ROOT, binary

PAGE = ROOT / "docs/options.md"
START = "<!-- From here to the next comment, tests/docs/option_tables.py writes this page. -->\n"
END = "<!-- The generated tables end here. -->\n"

HEADING = re.compile(r"^([A-Z][\w ]*):\n((?:  .*\n)+)", re.M)
OPTION = re.compile(r"^  (-\S*(?: \S+)*)\s\s+(\S.*(?:\n {8,}.*)*)", re.M)


def printed(*words):
    return subprocess.check_output([binary(), *words], text=True)


def commands():
    return re.findall(r"^  (\w+(?: \w+)?)  ", printed("--help"), re.M)


def presets_in_man_page():
    """Each preset's name, with the options that it stands for."""
    section = printed("manual").partition(".SH PRESETS\n")[2].partition(".SH")[0]
    return dict(re.findall(r"\.B (\S+)\n(.*)", section.replace("\\-", "-")))


def abbreviated(users, everyone):
    """A family's first word stands for all its commands, and `run` for `rehearse` too."""
    if set(users) >= set(everyone) - {"manual", "completion"}:
        return ["any command"]
    names = []
    for user in users:
        first = user.split()[0]
        family = [command for command in everyone if command.split()[0] == first]
        names.append(first if set(family) <= set(users) else user)
    names = [name for name in dict.fromkeys(names) if name != "rehearse" or "run" not in names]
    if all(name.startswith("machine ") for name in names):
        names[1:] = [name.split()[1] for name in names[1:]]
    return names


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def tables():
    groups = defaultdict(lambda: defaultdict(list))
    everyone = commands()
    for command in everyone:
        for group, lines in HEADING.findall(printed(*command.split(), "--help-all")):
            for synopsis, meaning in OPTION.findall(lines):
                if "--help" not in synopsis:
                    groups[group][cell(synopsis), cell(meaning)].append(command)
    groups["Output"] = groups.pop("Output")
    text = ""
    for group, rows in groups.items():
        users = {row: ", ".join(abbreviated(names, everyone)) for row, names in rows.items()}
        usual = statistics.mode(users.values())
        text += f"\n### {group}\n\n| Option of {usual} | Meaning |\n|---|---|\n"
        for (synopsis, meaning), names in users.items():
            text += f"| `{synopsis}`{'' if names == usual else f' ({names})'} | {meaning} |\n"
    return text + "\n"


def current_page():
    """The page as it should be."""
    before, rest = PAGE.read_text().split(START)
    return before + START + tables() + END + rest.split(END)[1]


if __name__ == "__main__":
    PAGE.write_text(current_page())
