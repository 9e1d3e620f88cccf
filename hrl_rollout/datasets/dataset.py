"""A dataset in memory. Each number is held once, and every level's rows are worked out as they are drawn."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import cost_columns
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.table import Table
from hrl_rollout.rollout.past import as_pushes

_BATCH_STEPS = 2**14


class Dataset:
    """Steps are numbered through all episodes. Step n leaves from the table's row n + `episode[n]`.

    `achieved_dims` says where an observation holds the achieved goal, if the table has no column for that.
    """

    def __init__(self, table: Table, task: Task, achieved_dims: tuple[int, ...] = ()) -> None:
        self.table, self._task = table, task
        self._achieved_dims = np.array(achieved_dims, int)
        self.lengths = np.diff(table.ends, prepend=-1) - 1
        self.first_steps = np.cumsum(self.lengths) - self.lengths
        self.episode = np.arange(len(self.lengths), dtype=np.int32).repeat(self.lengths)

    def __len__(self) -> int:
        return len(self.episode)

    def states(self, rows: Array) -> Array:
        """[observation, achieved_goal] in these rows of the table."""
        observed, own = self.table.observations.take(rows, 0), self.table.achieved_goals
        achieved = observed.take(self._achieved_dims, -1) if own is None else own.take(rows, 0)
        return np.concatenate([observed, achieved], -1)

    def with_past(self, rows: Array) -> Array:
        """The states that a worker would have had there, with the task's `history`."""
        if not (task := self._task).history:
            return self.states(rows)
        shape, rows, ends = rows.shape, rows.ravel(), self.table.ends
        episode, parts = ends.searchsorted(rows), [now := self.states(rows)]
        first = ends[episode] - self.lengths[episode]
        for age in range(1, task.history + 1):
            earlier = np.maximum(rows - age, first)
            before, pushes = self.states(earlier), as_pushes(task, self.table.actions[earlier])
            parts += [task.without_pictures(now - before), pushes * (rows - age >= first)[..., None]]
            now = before
        return np.concatenate(parts, -1).reshape(*shape, task.state_size)

    def rewards(self, rows: Array, until: Array) -> Array:
        """Summed over the steps between two rows of an episode."""
        if self.table.rewards is None:
            return np.zeros(rows.shape, np.float32)
        return np.asarray(self._earned[until] - self._earned[rows], np.float32)

    def costs(self, column: str, rows: Array, until: Array) -> Array:
        """Summed likewise."""
        return np.asarray(self._paid[column][until] - self._paid[column][rows], np.float32)

    def batches(self) -> Iterator[Batch]:
        """Every step, in whole episodes and in pieces of modest size."""
        cuts = np.unique(self.first_steps[self.episode[::_BATCH_STEPS]])
        for start, stop in zip(cuts, (*cuts[1:], len(self)), strict=True):
            steps, episode = np.arange(start, stop), self.episode[start:stop]
            rows = steps + episode
            columns = {"obs": self.with_past(rows), "new_obs": self.with_past(rows + 1)}
            columns["actions"] = self.table.actions[rows]
            columns |= {name: column[rows] for name, column in self.table.facts.items()}
            yield Batch(columns | {"eps_id": episode, "t": steps - self.first_steps[episode]})

    def fingerprint(self) -> str:
        """Of what is learned from, so another name, compression or precision of the file does not change it."""
        table, digest = self.table, hashlib.sha256()
        for column in (*table.columns().values(), table.ends.astype(np.int64), table.terminated, table.succeeded):
            digest.update(b"" if column is None else np.ascontiguousarray(column).data)
        return digest.hexdigest()

    @cached_property
    def _paid(self) -> dict[str, Array]:
        costs = cost_columns(self.table.facts)
        return {name: np.cumulative_sum(each, dtype=float, include_initial=True) for name, each in costs.items()}

    @cached_property
    def _earned(self) -> Array:
        return np.cumulative_sum(np.ravel(self.table.rewards), dtype=float, include_initial=True)  # type: ignore[arg-type]
