"""What is particular to compiled programs: the tests' own in C, and the kind of ebbtide build."""

import functools
import subprocess
from pathlib import Path

from support.binary import binary


def compiled(source: Path, folder: Path) -> Path:
    """Build a one-file C program in `folder`."""
    output = folder / source.stem
    subprocess.run(["cc", "-O2", "-Wall", "-Wextra", "-o", output, source], check=True)
    return output


def c_program(name: str, folder: Path) -> Path:
    return compiled(Path(__file__).with_name("programs") / f"{name}.c", folder)


def is_musl_build() -> bool:
    """The release. glibc keeps memory in reserve, so a limit does not make it run out at once."""
    return is_static_build() and b"GLIBC_" not in binary().read_bytes()


@functools.cache
def is_static_build() -> bool:
    """Limits on memory and descriptors suit the release, not shared libraries or sanitizers."""
    with binary().open("rb") as file:
        return b"/ld-" not in file.read(4096)
