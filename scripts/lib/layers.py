"""Checks that each C++ folder includes only from itself and from lower layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

LAYERS = {
    "core": 1,
    "sys": 2,
    "http": 3,
    "recognition": 3,
    "sources": 4,
    "traffic": 4,
    "init": 4,
    "kube": 4,
    "report": 4,
    "ready": 5,
    "rehearse": 5,
    "stops": 5,
    "machine": 5,
    "rollout": 6,
    "drain": 6,
    "commands": 7,
    "cli": 8,
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:ebbtide/|\.\./)(\w+)/')


def faults(path: Path) -> Iterator[str]:
    name, folder = path.relative_to(ROOT), path.parent.name
    if folder not in LAYERS:
        yield f"{name}: {folder} has no layer in scripts/lib/layers.py"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match and match[1] != folder and LAYERS.get(match[1], sys.maxsize) >= LAYERS[folder]:
            yield f"{name}:{number}: {folder} includes from {match[1]}, which is not below it"


def main() -> int:
    files = [*ROOT.glob("src/*/**/*.[ch]pp"), *ROOT.glob("include/ebbtide/**/*.hpp")]
    found = [fault for path in sorted(files) for fault in faults(path)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
