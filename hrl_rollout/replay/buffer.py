"""A ring of whole episodes. It stores facts; relabelling and normalising happen at sampling."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array


class Rows(Protocol):
    """A replay buffer, as far as saving goes. It may live on another rank."""

    first: int
    end: int

    def since(self, number: int) -> dict[str, Array]: ...

    def restore(self, end: int, columns: Mapping[str, Array]) -> None: ...


Buffers = Mapping[str, Sequence[Rows]]
"""Each policy's replay, in one or more shards."""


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
        self._flagged = {name: ReplayBuffer(capacity) for name in flags}  # each a ring of row numbers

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
        for name in self._columns.keys() - columns.keys():
            self._columns[name][numbers % self.capacity] = 0
        for name, flagged in self._flagged.items():
            flagged.add({"row": numbers[columns[name][-self.capacity :]]})
        self._drop_old_rows()

    def get(self, column: str, numbers: Array | int) -> Array:
        return self._columns[column].take(numbers % self.capacity, axis=0)

    def count(self, flag: str) -> int:
        return len(self._flagged[flag])

    def draw(self, count: int, rng: np.random.Generator, flag: str | None = None) -> Array:
        """Row numbers, uniformly from all rows or from those with a flag."""
        if flag is None:
            return rng.integers(self.first, self.end, count)
        return self._flagged[flag].get("row", self._flagged[flag].draw(count, rng))

    def since(self, number: int) -> dict[str, Array]:
        """The rows from `number` on, for a checkpoint."""
        numbers = np.arange(max(number, self.first), self.end)
        return {name: column.take(numbers % self.capacity, axis=0) for name, column in self._columns.items()}

    def restore(self, end: int, columns: Mapping[str, Array]) -> None:
        """Add back a stretch that `since` gave when the buffer ended at `end`. Go oldest first."""
        start = end - len(next(iter(columns.values())))
        if start != self.end:
            self.first = self.end = start
        self.add(columns)

    def _drop_old_rows(self) -> None:
        for flagged in self._flagged.values():
            held = range(flagged.first, flagged.end)
            flagged.first += bisect_left(held, self.first, key=lambda at: int(flagged.get("row", at)))


class Facts:
    """A buffer for reading only. Rows go by their numbers, in arrays of any shape; an episode's are consecutive."""

    def __init__(self, buffer: ReplayBuffer, goal_space: GoalSpace) -> None:
        self._buffer = buffer
        self.goal_space = goal_space

    def bounds(self) -> tuple[int, int]:
        """The first and the last row held."""
        return self._buffer.first, self._buffer.end - 1

    def episode_bounds(self, rows: Array) -> tuple[Array, Array]:
        """The first and the last row held of each row's episode."""
        return (rows - self.get("t", rows)).clip(min=self._buffer.first), rows + self.get("remaining", rows)

    def get(self, column: str, rows: Array) -> Array:
        if column not in self._buffer:
            raise UserError(f"Replay has no column '{column}'. If it is recorded, list it in `replay_columns`.")
        if rows.size and not self._buffer.first <= rows.min() <= rows.max() < self._buffer.end:
            raise UserError(f"Replay holds only the rows {self.bounds()}. Keep within `episode_bounds`.")
        return self._buffer.get(column, rows)

    def achieved(self, rows: Array) -> Array:
        """The goal that each row's step ended at."""
        return self.goal_space.project(self.get("new_obs", rows))
