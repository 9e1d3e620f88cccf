"""Giving up on a simulator that keeps a run from stopping, because it hangs or its episode never ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from hrl_rollout.core.errors import RunError

PATIENCE_S = 5.0

_waits: list[tuple[float, float]] = []  # when each began, and its patience


class Abandoned(RunError):
    """Raised by a signal's handler, inside `abandonable`."""


@contextmanager
def abandonable(patience_s: float = PATIENCE_S) -> Iterator[None]:
    """Marks a wait for simulators, during which nothing changes that a checkpoint holds."""
    _waits.append((time.monotonic(), patience_s))
    try:
        yield
    finally:
        _waits.pop()


def overdue_s(signalled_at: float) -> float:
    """For how long the wait under way has outlasted its patience since a signal to stop. Negative if none has."""
    waits = _waits[-1:]  # another thread may be asking
    return min((time.monotonic() - max(began, signalled_at) - patience for began, patience in waits), default=-1.0)
