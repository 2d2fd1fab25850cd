"""Waiting for conditions. No test depends on how fast the machine is."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 30.0
"""Seconds before any wait fails. Generous, since only a failing test ever spends it."""


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Return the first true result of `condition`, or fail naming `what`."""
    give_up = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise AssertionError(f"waited {timeout:g}s for {what}")
        time.sleep(0.02)
    return result


def stays(condition: Callable[[], object], seconds: float = 0.4) -> bool:
    """Whether `condition` holds throughout. A slow machine can make this lenient, never flaky."""
    end = time.monotonic() + seconds
    while condition():
        if time.monotonic() > end:
            return True
        time.sleep(0.02)
    return False
