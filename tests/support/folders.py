"""Temporary folders that any user may write to."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def open_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ebbtide-") as name:
        Path(name).chmod(0o777)
        yield Path(name)
