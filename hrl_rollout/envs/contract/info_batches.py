"""`compute_reward` for many rows at once, where each has an `info` of its own.

An entry that differs between rows is passed as a column. Where the function cannot take that, the rows are divided,
until it can or they go one by one.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hrl_rollout.core.types import Array

_FEW = 4  # rows, for which a batch and its checks would be slower


class WatchedInfo(dict[str, Any]):
    """Notes which keys are looked up."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        super().__init__(info)
        self.read: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        self.read.setdefault(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self.read[key] = default
        return super().get(key, default)


class _Fork(Exception):
    """An `if` was asked about rows that disagree. The argument has each one's answer."""


class _Column(np.ndarray[Any, Any]):
    def __bool__(self) -> bool:
        answers = np.asarray(self, bool)
        if answers.ndim != 1 or answers.any() != answers.all():
            raise _Fork(answers)
        return bool(answers.all())


class InfoBatch:
    """`entries` have one row each, and `constants` are the rest of every `info`.

    `many` calls the function for an array of row numbers, and `one` for a single row.
    """

    def __init__(
        self,
        entries: Mapping[str, Array],
        constants: Mapping[str, Any],
        many: Callable[[Array, Mapping[str, Any]], Array],
        one: Callable[[int, Mapping[str, Any]], float],
    ) -> None:
        self._entries, self._constants, self._many, self._one = entries, constants, many, one

    def rewards(self, rows: Array) -> Array:
        """(rows,), as if from one call each."""
        outcome = self._at_once(rows) if len(rows) > _FEW else None
        if isinstance(outcome, np.ndarray):
            return outcome
        if outcome is None:
            return self._one_by_one(rows)
        rewards = np.zeros(len(rows))
        for part in outcome:
            rewards[part] = self.rewards(rows[part])
        return rewards

    def _one_by_one(self, rows: Array) -> Array:
        return np.array([self._one(row, self._info_of(row)) for row in rows.tolist()], float)

    def _info_of(self, row: int) -> dict[str, Any]:
        return {**self._constants, **{key: entry[row] for key, entry in self._entries.items()}}

    def _at_once(self, rows: Array) -> Array | list[Array] | None:
        """The rewards; or else parts of `rows` to try apart, if any may fare better."""
        entries = {key: entry[rows] for key, entry in self._entries.items()}
        varied = {key: entry.view(_Column) for key, entry in entries.items() if (entry != entry[0]).any()}
        info = WatchedInfo(self._info_of(rows[0]) | varied)
        try:
            rewards = self._many(rows, info)
        except _Fork as fork:
            if (answers := fork.args[0]).shape == rows.shape:
                return [np.flatnonzero(answers), np.flatnonzero(~answers)]
            rewards = None
        except Exception:  # a function written for one `info` can fail on columns in any way
            rewards = None
        columns = [self._entries[key][rows].reshape(len(rows), -1) for key in varied if key in info.read]
        table = np.column_stack([*columns, np.zeros(len(rows))])
        if rewards is not None and rewards.shape == rows.shape and self._holds_at_extremes(rows, rewards, table):
            return rewards
        return _alike(table)

    def _holds_at_extremes(self, rows: Array, rewards: Array, table: Array) -> bool:
        """Where a sum, `any` or the like over the whole batch would show."""
        sizes = np.column_stack([table[:, :_FEW], np.abs(table).sum(1), rewards])
        checked = np.union1d(sizes.argmin(0), sizes.argmax(0))
        return np.allclose(rewards[checked], self._one_by_one(rows[checked]), rtol=1e-6, atol=0)


def _alike(table: Array) -> list[Array] | None:
    """The numbers of equal rows, group by group. None if all are equal."""
    order = np.lexsort(table.T)
    cuts = np.flatnonzero((table[order[1:]] != table[order[:-1]]).any(1)) + 1
    return np.split(order, cuts) if len(cuts) else None
