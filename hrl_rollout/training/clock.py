"""Where wall time goes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

_PARTS = "starting simulating acting recording storing sampling learning communicating evaluating saving".split()


class Clock:
    """Seconds per named part. Time in a nested part counts for the inner one alone."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._open: list[str] = []
        self._lap_began = perf_counter()

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        began = perf_counter()
        self._open.append(name)
        try:
            yield
        finally:
            self._open.pop()
            self.add(name, perf_counter() - began)

    def add(self, name: str, seconds: float) -> None:
        """Count time that was measured elsewhere."""
        self._seconds[name] += seconds
        if self._open:
            self._seconds[self._open[-1]] -= seconds

    def lap(self) -> dict[str, float]:
        """The seconds of each part since the last lap, and the `other` ones."""
        began, self._lap_began = self._lap_began, perf_counter()
        seconds = {name: self._seconds.pop(name, 0.0) for name in _PARTS}
        return seconds | {"other": self._lap_began - began - sum(seconds.values())}
