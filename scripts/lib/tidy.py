"""Runs clang-tidy in parallel, skipping each file that has passed with the very same inputs."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-19"


@cache
def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def included_files(database: Path) -> dict[Path, list[Path]]:
    """All that each source reads, the system's headers too. Omits one that cannot be scanned."""
    scan = ["clang-scan-deps-19", "-format=experimental-full", f"-compilation-database={database}"]
    report = subprocess.run(scan, stdout=subprocess.PIPE, text=True).stdout
    return {
        Path(command["input-file"]): sorted({Path(name) for name in command["file-deps"]})
        for unit in json.loads(report or "{}").get("translation-units", [])
        for command in unit["commands"]
    }


def fingerprints(build: Path) -> dict[Path, str]:
    """A name for all that decides each source's result, the same in every clone."""
    database = build / "compile_commands.json"
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    commands = {Path(row["file"]): row["command"] for row in json.loads(database.read_text())}
    found = {}
    for source, included in included_files(database).items():
        settings = [path for folder in source.parents for path in folder.glob(".clang-tidy")]
        inputs = [f"{path} {checksum(path)}" for path in settings + included]
        text = "\n".join([version, commands[source], *sorted(relative(row) for row in inputs)])
        found[source] = hashlib.sha256(relative(text).encode()).hexdigest()
    return found


def relative(text: str) -> str:
    return text.replace(f"{ROOT}/", "")


def passes(source: Path, build: Path, record: Path | None) -> bool:
    done = subprocess.run([TIDY, "--quiet", "-p", build, source], capture_output=True, text=True)
    if done.returncode != 0:
        print(relative(done.stdout or done.stderr), end="", flush=True)
    elif record:
        record.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("records", type=Path, help="the folder that remembers what has passed")
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.records.mkdir(parents=True, exist_ok=True)

    records = {path: arguments.records / key for path, key in fingerprints(arguments.build).items()}
    sources = [path.resolve() for path in arguments.sources]
    due = [path for path in sources if path not in records or not records[path].exists()]
    print(f"clang-tidy: checking {len(due)} of {len(sources)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda path: passes(path, arguments.build, records.get(path)), due))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
