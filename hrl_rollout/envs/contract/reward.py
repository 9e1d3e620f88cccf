"""An environment's `compute_reward`, made safe to call on relabelled batches."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import no_exit
from hrl_rollout.envs.contract.info_batches import InfoBatch, WatchedInfo

_MAY_BE_NUMERIC = (int, float, np.generic, np.ndarray, list, tuple)
_LARGEST_UNREAD = 1000  # numbers in an entry of `info`; more is a picture, which replay has no room for
_PROBES = (0, 1, 1e6, -1e6)  # values for an entry of `info`, to cross whatever threshold it is held to
_UNFIT = (ArithmeticError, LookupError, TypeError, ValueError)  # raised for an `info` that no step would give


class TaskReward:
    """Finds out by trial whether `compute_reward` is batched, needs `info`, and is sparse.

    `samples` are goals of the shape that the environment uses, and `info` comes from a real step. Goals that are whole
    numbers need `whole_within`, their bounds, since `compute_reward` may use them as indices. `centre` is an offset
    from a goal that meets it, where a goal does not meet itself.
    """

    def __init__(
        self,
        compute_reward: Callable[..., Any],
        samples: Array,
        info: Mapping[str, Any],
        whole_within: tuple[Array, Array] | None = None,
        centre: Array | float = 0.0,
    ) -> None:
        self._compute = compute_reward
        self._goal_shape = samples.shape[1:]
        self._whole_within = whole_within
        self.samples = samples.reshape(len(samples), -1).astype(float)
        self.centre = centre
        self._pairs = achieved, desired = _trial_pairs(self.samples, centre)
        rewards = self._measure(info)
        defaults = self._info_read(achieved, desired)
        self.needs_info = bool(defaults)
        self.reads = list(defaults)
        self.has_costs = False
        # Unread numbers are kept too, since the trials may not have reached the branch that reads them.
        numbers = {key: np.asarray(value) for key, value in (defaults | dict(info)).items() if _is_numeric(value)}
        self._numbers = {key: like for key, like in numbers.items() if key in defaults or like.size <= _LARGEST_UNREAD}
        self.encoded = np.array([key in self._numbers for key, like in numbers.items() for _ in like.flat], bool)
        self._absent = {key: np.zeros_like(like) for key, like in self._numbers.items()} | defaults
        self.batched = self._agrees_in_batches(achieved, desired, rewards)

    def calibrate(self, infos: Sequence[Mapping[str, Any]]) -> None:
        """Take the scale from the `info` that costs least, so that it does not hang on where one step ended."""
        count = len(self.samples)
        pairs = [(self._pairs[0][row], self._pairs[1][row]) for row in (*range(4), *range(count, count + 4))]

        def generosity(info: Mapping[str, Any]) -> tuple[float, float]:
            with np.errstate(all="ignore"):
                rewards = np.array([self.single(*pair, info) for pair in pairs])
            tells = np.isfinite(rewards).all() and rewards[:4].max() > rewards.min()
            return (rewards[:4].max(), rewards.min()) if tells else (-np.inf, -np.inf)

        free = {**self._info, **{key: np.zeros_like(self._numbers[key])[()] for key in self.reads}}
        self._measure(max([self._info, *infos, free], key=generosity))
        probes = [{key: np.full_like(self._numbers[key], value, float)[()]} for key in self.reads for value in _PROBES]
        self.has_costs = any(self._charges_for({**self._info, **probe}) for probe in (*infos, *probes))
        self.batched = self.batched and self._agrees_under([{**self._info, **probe} for probe in (*infos, *probes)])

    @no_exit()
    def __call__(self, achieved: Array, goal: Array, info: Array | None = None) -> Array:
        """(rows,) rewards. Sparse ones are shifted, so that a met goal earns 0 and any other −1."""
        if self.batched:
            rewards = self._batch(achieved, goal) if info is None else self._under_own_info(achieved, goal, info)
        else:
            infos = [self._info] * len(goal) if info is None else map(self._decode, info)
            rewards = np.array([self.single(*row) for row in zip(achieved, goal, infos, strict=True)])
        return np.asarray((rewards - self.best) / self._span if self.sparse else rewards, np.float32)

    def single(self, achieved: Any, goal: Any, info: Mapping[str, Any] | None = None) -> float:
        """The environment's own reward for one pair."""
        info = self._info if info is None else info
        try:
            reward = self._compute(self._native(achieved), self._native(goal), info)
        except IndexError:  # written for batches only, with axis=1 or [:, 0]
            reward = self._compute(self._native(achieved, 1), self._native(goal, 1), info)
        if np.size(reward) != 1:
            raise UserError(
                f"compute_reward gives {np.size(reward)} numbers for one pair of goals of shape {self._goal_shape}, "
                "and must give one."
            )
        return float(np.asarray(reward).item())

    def met(self, achieved: Any, goal: Any, info: Mapping[str, Any]) -> bool:
        """Whether the goal earns all that it can, whatever `info` costs."""
        most, least = self.best, self.worst
        if self.needs_info:
            far = self.samples[np.abs(self.samples - np.ravel(goal)).sum(1).argmax()]
            most, least = self.single(np.ravel(goal) + self.centre, goal, info), self.single(far, goal, info)
        return self.single(achieved, goal, info) >= most > least

    def cost(self, info: Mapping[str, Any]) -> float:
        """What a step's `info` takes off its reward, whatever the goal. A step that is far from the goal costs 1."""
        return (self.worst - self.single(*self._farthest, info)) / self._span

    @property
    def cost_unit(self) -> float:
        return 1.0 if self.sparse else self._span

    def range_of_misses(self, space: GoalSpace) -> tuple[float, float]:
        if self.sparse:
            return -1.0, -1.0
        return self.worst, float(self._rewards[~space.met(*self._pairs)].max(initial=self.worst))

    def has_plateau(self) -> bool:
        """Whether the best reward is also paid near the goal, so that earning it can serve as a success test."""
        nudge = 1e-5 * np.ptp(self.samples, axis=0)
        return self.best > self.worst and self.single(self._pairs[0][0] + nudge, self.samples[0]) == self.best

    def encode(self, info: Mapping[str, Any]) -> Array:
        """The numbers in an `info` as one vector, which replay can hold."""
        return np.concatenate([np.zeros(0), *(self._numbers_of(info, key) for key in self._numbers)])

    def as_replayed(self, info: Mapping[str, Any]) -> Mapping[str, Any]:
        """What `compute_reward` is given for a step's `info` when the step is drawn from replay."""
        return self._decode(self.encode(info)) if self.needs_info else {} if self.batched else self._info

    def _charges_for(self, info: Mapping[str, Any]) -> bool:
        try:
            with np.errstate(all="ignore"):
                return self.cost(info) not in (0, -1)  # −1 is a goal that has come to be met, as by a wider tolerance
        except _UNFIT:
            return False

    def _numbers_of(self, info: Mapping[str, Any], key: str) -> Array:
        value: Any = info.get(key)
        numbers = np.ravel(value) if _is_numeric(value) else None
        if numbers is not None and numbers.size == self._numbers[key].size:
            return numbers
        if value is not None and key in self.reads:
            raise UserError(f"compute_reward reads info['{key}'], which must hold as many numbers at every step.")
        return np.ravel(self._absent[key])

    def _decode(self, vector: Array) -> dict[str, Any]:
        return {**self._info, **self._entries(vector)}

    def _entries(self, encoded: Array) -> dict[str, Any]:
        """The numbers in one encoded `info`, or in rows of them, by key."""
        entries, start = {}, 0
        for key, like in self._numbers.items():
            values = encoded[..., start : start + like.size].reshape(encoded.shape[:-1] + like.shape)
            typed = values.astype(like.dtype)  # a cost that starts as the integer 0 may not stay whole
            entries[key] = (typed if (typed == values).all() else values)[()]
            start += like.size
        return entries

    def _measure(self, info: Mapping[str, Any]) -> Array:
        self._info = info
        self._rewards = rewards = np.array([self.single(*pair) for pair in zip(*self._pairs, strict=True)])
        self._farthest = self._pairs[0][rewards.argmin()], self._pairs[1][rewards.argmin()]
        self.best = float(rewards[: len(self.samples)].max())  # the pen's reward denies that some goals meet themselves
        self.worst = float(rewards.min())
        self._span = (self.best - self.worst) or 1.0
        self.sparse = self.worst < self.best and len(np.unique(rewards)) == 2
        return rewards

    def _native(self, goals: Any, *rows: int) -> Any:
        """Flat goals in the environment's own shape and kind of number, as a copy that it may write into."""
        shaped = np.array(goals, float).reshape((*rows, *self._goal_shape))
        if self._whole_within:
            return np.rint(shaped).clip(*self._whole_within).astype(np.int64)
        return shaped

    def _batch(self, achieved: Array, goal: Array, info: Mapping[str, Any] | None = None) -> Array:
        info = (self._info if self.needs_info else {}) if info is None else info
        return np.asarray(self._compute(self._native(achieved, len(goal)), self._native(goal, len(goal)), info))

    def _under_own_info(self, achieved: Array, goal: Array, encoded: Array) -> Array:
        return InfoBatch(
            self._entries(encoded),
            self._info,
            many=lambda rows, info: self._batch(achieved[rows], goal[rows], info),
            one=lambda row, info: self.single(achieved[row], goal[row], info),
        ).rewards(np.arange(len(goal)))

    def _agrees_under(self, infos: Sequence[Mapping[str, Any]]) -> bool:
        """Whether batches are right when the trial pairs take these in turn, but for any that no step would give."""
        pairs, rows = zip(*self._pairs, strict=True), []
        with np.errstate(all="ignore"):
            for (achieved, goal), info in zip(pairs, cycle(infos)):
                with suppress(*_UNFIT):
                    rows.append(
                        (achieved, goal, self.encode(info), self.single(achieved, goal, self.as_replayed(info)))
                    )
            *arguments, rewards = map(np.array, zip(*rows, strict=True))
            return np.allclose(self._under_own_info(*arguments), rewards, atol=0, equal_nan=True)

    def _info_read(self, achieved: Array, desired: Array) -> dict[str, Any]:
        """The keys that `compute_reward` looks up, each with what stands in for it where a step lacks it."""
        watched = WatchedInfo(self._info)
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


def _is_numeric(value: object) -> bool:
    try:
        return isinstance(value, _MAY_BE_NUMERIC) and np.asarray(value).dtype.kind in "biuf"
    except ValueError:  # lists of unequal lengths
        return False


def _trial_pairs(samples: Array, centre: Array | float) -> tuple[Array, Array]:
    """(achieved, desired) pairs: equal first, then unrelated, near, and equal in the leading dimensions only."""
    others = np.roll(samples, 1, axis=0)
    size = samples.shape[1]
    leading = np.arange(size) <= (np.arange(len(samples)) % size)[:, None]
    near = samples + np.geomspace(1e-3, 1, len(samples))[:, None] * (others - samples)
    achieved = np.concatenate([samples, others, near, np.where(leading, samples, others)])
    return achieved + centre, np.concatenate([samples] * 4)
