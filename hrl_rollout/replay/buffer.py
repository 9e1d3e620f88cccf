"""A ring of whole episodes. It stores facts; relabelling and normalising happen at sampling."""

from collections.abc import Mapping

import numpy as np

from hrl_rollout.core.types import Array


class ReplayBuffer:
    """Rows are addressed by their number since the first ever added, which outlives any wrap.

    The oldest rows go first, so whatever follows a row in its episode is always still there.
    `flags` names boolean columns whose True rows can be drawn on their own.
    """

    def __init__(self, capacity: int, flags: tuple[str, ...] = ()) -> None:
        self.capacity = capacity
        self.first = 0
        self.end = 0
        self._columns: dict[str, Array] = {}
        self._flagged = {name: _Numbers(capacity) for name in flags}

    def __len__(self) -> int:
        return self.end - self.first

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def add(self, columns: Mapping[str, Array]) -> None:
        count = len(next(iter(columns.values())))
        numbers = np.arange(self.end, self.end + count)[-self.capacity :]
        self.end += count
        self.first = max(self.first, self.end - self.capacity)
        for name, values in columns.items():
            if name not in self._columns:  # zeros take up memory only once they are written to
                self._columns[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self._columns[name][numbers % self.capacity] = values[-self.capacity :]
        for name, flagged in self._flagged.items():
            flagged.forget_before(self.first)
            flagged.extend(numbers[columns[name][-self.capacity :]])

    def get(self, column: str, numbers: Array) -> Array:
        return self._columns[column].take(numbers % self.capacity, axis=0)

    def count(self, flag: str) -> int:
        return len(self._flagged[flag])

    def draw(self, count: int, rng: np.random.Generator, flag: str | None = None) -> Array:
        """Row numbers, uniformly from all rows or from those with a flag."""
        return rng.integers(self.first, self.end, count) if flag is None else self._flagged[flag].draw(count, rng)

    def since(self, number: int) -> dict[str, Array]:
        """The rows from `number` on, for a checkpoint."""
        numbers = np.arange(max(number, self.first), self.end)
        return {name: self.get(name, numbers) for name in self._columns}

    def restore(self, end: int, columns: Mapping[str, Array]) -> None:
        """Add back a stretch that `since` gave when the buffer ended at `end`. Go oldest first."""
        start = end - len(next(iter(columns.values())))
        if start != self.end:
            self.first = self.end = start
        self.add(columns)


class _Numbers:
    """A ring of ascending row numbers."""

    def __init__(self, capacity: int) -> None:
        self._ring = np.zeros(capacity, np.int64)
        self._first = self._end = 0

    def __len__(self) -> int:
        return self._end - self._first

    def extend(self, numbers: Array) -> None:
        self._ring.put(np.arange(self._end, self._end + len(numbers)) % len(self._ring), numbers)
        self._end += len(numbers)

    def forget_before(self, number: int) -> None:
        while len(self) and self._ring[self._first % len(self._ring)] < number:
            self._first += 1

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._ring.take(rng.integers(self._first, self._end, count) % len(self._ring))
