"""A level's replay and its rows of a dataset, as one view to sample from."""

from typing import cast

import numpy as np

from hrl_rollout.config.dataset_settings import DatasetSettings
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.rows import LevelRows
from hrl_rollout.replay.buffer import Facts, ReplayBuffer
from hrl_rollout.replay.hindsight import relabel
from hrl_rollout.replay.replay import Replay, ReplayView
from hrl_rollout.replay.rows import draw_rows


class MixedView(ReplayView):
    """Draws a share of each batch from the dataset, or all of it while the level has no rows of its own."""

    def __init__(self, replay: Replay, stored: LevelRows, dataset: DatasetSettings) -> None:
        self._joined = _Joined(replay.buffer, stored, dataset)
        buffer = cast(ReplayBuffer, self._joined)  # as far as reading goes
        super().__init__(buffer, replay.settings, replay.rules)
        self._attempts = _Attempts(buffer, self.goal_space, stored.horizon) if stored.horizon else self

    def _relabelled(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        own = self._joined.own
        stored = np.diff(np.floor(self._joined.share * np.arange(count + 1))) > 0  # evenly spread
        rows, penalty = np.zeros(count, np.int64), np.zeros(count, bool)
        if stored.any():
            rows[stored] = rng.integers(self._joined.first, own.first, stored.sum())
        if not stored.all():
            rows[~stored], penalty[~stored] = draw_rows(own, count - stored.sum(), self._settings.moved_share, rng)
        return *relabel(self._attempts, rows, penalty, self.mixture, rng), penalty


class _Attempts(Facts):
    """A lower level's goals lie within one attempt, however long the dataset's episodes are."""

    def __init__(self, buffer: ReplayBuffer, goal_space: GoalSpace, horizon: int) -> None:
        super().__init__(buffer, goal_space)
        self._horizon = horizon

    def episode_bounds(self, rows: Array) -> tuple[Array, Array]:
        first, last = super().episode_bounds(rows)
        return np.maximum(first, rows - self._horizon + 1), np.minimum(last, rows + self._horizon - 1)


class _Joined:
    """The dataset's rows take the numbers just before the oldest row of replay."""

    def __init__(self, own: ReplayBuffer, stored: LevelRows, settings: DatasetSettings) -> None:
        self.own, self._stored, self._settings = own, stored, settings

    @property
    def share(self) -> float:
        return self._settings.share if len(self.own) else 1.0

    @property
    def first(self) -> int:
        return self.own.first - (len(self._stored) if self.share else 0)

    @property
    def end(self) -> int:
        return self.own.end

    def __contains__(self, column: str) -> bool:
        return column in self._stored.columns or column == "cloning" or column in self.own

    def get(self, column: str, numbers: Array) -> Array:
        stored = numbers < self.own.first
        if column == "cloning":
            return stored * np.float32(self._settings.cloning)
        held = column in self._stored.columns
        if held and stored.all():
            return self._stored.get(column, numbers - self.first)
        values = self.own.get(column, numbers)
        if column == "t":  # the start of the oldest episode may be gone, and the dataset is in its place
            values = np.minimum(values, numbers - self.own.first)
        values[stored] = self._stored.get(column, numbers[stored] - self.first) if held else 0
        return values
