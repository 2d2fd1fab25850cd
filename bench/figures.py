"""What the benchmarks share: units, the machine, and tables in Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def milliseconds(seconds: float) -> str:
    """With three significant digits, and never an exponent."""
    value = seconds * 1000
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f} ms"


def machine() -> str:
    """The hardware and the load, to stand beside the figures."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"Linux {platform.release().split('-')[0]}, load {os.getloadavg()[0]:.1f}"
    )


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)
