"""The binary under test."""

import os
import platform
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

VERSION: str = re.findall(r"^  VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.M)[0]
"""The project's version, from its one source."""

ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
"""This machine's architecture, as Debian and the folders of dist/ name it."""

KUBERNETES = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
"""Selects the defaults for a pod. `drain` then writes to PID 1's output: use a `Container`."""


def binary() -> Path:
    """The path in TEST_EBBTIDE, or else the release build."""
    path = Path(os.environ.get("TEST_EBBTIDE") or ROOT / f"dist/linux-{ARCH}/ebbtide").resolve()
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: run scripts/build-static, or set TEST_EBBTIDE")
    return path


def ebbtide(command: str, *arguments: object) -> list[object]:
    """The command line of `run`, `drain`, `count` or `ready`, logging JSON."""
    return [binary(), command, "--log-format", "json", *arguments]
