"""Writes the tables of docs/options.md from the binary's help.

Usage: TEST_EBBTIDE=BINARY PYTHONPATH=tests python3 tests/docs/option_tables.py
"""

import re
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


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def tables():
    groups = defaultdict(lambda: defaultdict(list))
    for command in commands():
        for group, lines in HEADING.findall(printed(*command.split(), "--help")):
            for synopsis, meaning in OPTION.findall(lines):
                if not synopsis.endswith("--help"):
                    groups[group][cell(synopsis), cell(meaning)].append(command)
    groups["Output"] = groups.pop("Output")
    text = ""
    for group, rows in groups.items():
        text += f"\n### {group}\n\n| Option | Commands | Meaning |\n|---|---|---|\n"
        for (synopsis, meaning), users in rows.items():
            text += f"| `{synopsis}` | {', '.join(users)} | {meaning} |\n"
    return text + "\n"


def current_page():
    """The page as it should be."""
    before, rest = PAGE.read_text().split(START)
    return before + START + tables() + END + rest.split(END)[1]


if __name__ == "__main__":
    PAGE.write_text(current_page())
