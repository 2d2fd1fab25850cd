"""Small programs that tests start as children. Each file runs by itself."""

import sys
from pathlib import Path


def program(name: str, *arguments: object) -> list[object]:
    """The command line of one of the programs in this folder."""
    return [sys.executable, "-I", Path(__file__).with_name(f"{name}.py"), *arguments]
