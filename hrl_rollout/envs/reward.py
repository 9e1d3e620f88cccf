"""An environment's `compute_reward`, made safe to call on relabelled batches."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array


class TaskReward:
    """Finds out by trial whether `compute_reward` is batched, needs `info`, and is sparse.

    `samples` are goals of the shape that the environment uses, and `info` comes from a real step.
    """

    def __init__(self, compute_reward: Callable[..., Any], samples: Array, info: Mapping[str, Any]) -> None:
        self._compute = compute_reward
        self._goal_shape = samples.shape[1:]
        self._info = info
        achieved, desired = _trial_pairs(samples.reshape(len(samples), -1).astype(float))
        rewards = np.array([self.single(a, d) for a, d in zip(achieved, desired, strict=True)])
        self.best = float(rewards[: len(samples)].max())  # the pen's reward denies that some goals meet themselves
        self.worst = float(rewards.min())
        self.sparse = self.worst < self.best and len(np.unique(rewards)) == 2
        defaults = self._info_read(achieved, desired)
        self.needs_info = bool(defaults)
        # Every number is kept, since the trials may not have reached the branch that reads it.
        self._numbers = {key: np.asarray(value) for key, value in (defaults | dict(info)).items() if _is_numeric(value)}
        self._absent = {key: np.zeros_like(like) for key, like in self._numbers.items()} | defaults
        self.batched = not self.needs_info and self._agrees_in_batches(achieved, desired, rewards)

    def __call__(self, achieved: Array, goal: Array, info: Array | None = None) -> Array:
        """(rows,) rewards. Sparse ones are shifted, so that a met goal earns 0 and any other −1."""
        achieved, goal = achieved.astype(float), goal.astype(float)
        if self.batched:
            rewards = self._batch(achieved, goal)
        else:
            infos = [self._info] * len(goal) if info is None else map(self._decode, info)
            rewards = np.array([self.single(*row) for row in zip(achieved, goal, infos, strict=True)])
        return np.asarray((rewards - self.best) / (self.best - self.worst) if self.sparse else rewards, np.float32)

    def single(self, achieved: Array, goal: Array, info: Mapping[str, Any] | None = None) -> float:
        """The environment's own reward for one pair."""
        shape = self._goal_shape
        info = self._info if info is None else info
        try:
            reward = self._compute(achieved.reshape(shape), goal.reshape(shape), info)
        except IndexError:  # written for batches only, with axis=1 or [:, 0]
            reward = self._compute(achieved.reshape(1, *shape), goal.reshape(1, *shape), info)
        return float(np.asarray(reward).item())

    def encode(self, info: Mapping[str, Any]) -> Array:
        """The numbers in an `info` as one vector, which replay can hold."""
        return np.concatenate([np.zeros(0), *(np.ravel(info.get(key, self._absent[key])) for key in self._numbers)])

    def _decode(self, vector: Array) -> dict[str, Any]:
        info, start = dict(self._info), 0
        for key, like in self._numbers.items():
            values = vector[start : start + like.size].reshape(like.shape)
            typed = values.astype(like.dtype)  # a cost that starts as the integer 0 may not stay whole
            info[key] = (typed if (typed == values).all() else values)[()]
            start += like.size
        return info

    def _batch(self, achieved: Array, goal: Array) -> Array:
        shape = (len(goal), *self._goal_shape)
        return np.asarray(self._compute(achieved.reshape(shape), goal.reshape(shape), {}))

    def _info_read(self, achieved: Array, desired: Array) -> dict[str, Any]:
        """The keys that `compute_reward` looks up, each with what stands in for it where a step lacks it."""
        watched = _WatchedInfo(self._info)
        for row in zip(achieved, desired, strict=True):
            self.single(*row, watched)
        for key in watched.read:
            if key in self._info and not _is_numeric(self._info[key]):
                raise UserError(f"compute_reward reads info['{key}'], but replay holds only numbers. Make it one.")
        return {
            key: default if _is_numeric(default) else np.zeros_like(self._info.get(key, 0))
            for key, default in watched.read.items()
        }

    def _agrees_in_batches(self, achieved: Array, desired: Array, rewards: Array) -> bool:
        # Short sliding windows put every pair at every position: some functions mistake a row for a column.
        windows = [slice(None), *(slice(start, start + 5) for start in range(len(rewards)))]
        try:
            results = [self._batch(achieved[rows], desired[rows]) for rows in windows]
        except Exception:  # a function written for one pair can fail on a batch in any way
            return False
        return all(
            result.shape == rewards[rows].shape and np.allclose(result, rewards[rows], atol=0)
            for result, rows in zip(results, windows, strict=True)
        )


class _WatchedInfo(dict[str, Any]):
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


def _is_numeric(value: object) -> bool:
    return isinstance(value, int | float | np.generic | np.ndarray | list | tuple) and (
        np.asarray(value).dtype.kind in "biuf"
    )


def _trial_pairs(samples: Array) -> tuple[Array, Array]:
    """(achieved, desired) pairs: equal first, then unrelated, near, and equal in the leading dimensions only."""
    others = np.roll(samples, 1, axis=0)
    size = samples.shape[1]
    leading = np.arange(size) <= (np.arange(len(samples)) % size)[:, None]
    near = samples + np.geomspace(1e-3, 1, len(samples))[:, None] * (others - samples)
    achieved = np.concatenate([samples, others, near, np.where(leading, samples, others)])
    return achieved, np.concatenate([samples] * 4)
