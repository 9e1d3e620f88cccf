"""Waiting for other ranks without holding a core, which MPI's own blocking calls do."""

import os
import time
from collections.abc import Callable

_EAGER_S = 0.0005  # most waits are shorter, and a sleep would lengthen them
_LONGEST_NAP_S = 0.005


def wait_until(happened: Callable[[], object]) -> None:
    """Poll, with naps of a twentieth of the time waited so far. Signal handlers run meanwhile."""
    began = time.perf_counter()
    while not happened():
        waited = time.perf_counter() - began
        if waited < _EAGER_S and hasattr(os, "sched_yield"):
            os.sched_yield()
        else:
            time.sleep(min(waited / 20, _LONGEST_NAP_S))
