"""What is known about an environment, as plain data that is saved with the run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from hrl_rollout.core.errors import RunError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")
SUCCESS_KEYS = ("is_success", "success")


class ActionSpace(Settings):
    """A box of real vectors, or `choices` whole numbers from `first` on."""

    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    shape: tuple[int, ...] | None = None
    """The shape that the simulator expects, if not a vector."""
    dtype: str = "float32"
    """The type of number that it expects."""
    choices: int | None = None
    first: int = 0

    @property
    def size(self) -> int:
        """Numbers in one action."""
        return 1 if self.choices else len(self.low)

    @cached_property
    def _centre_and_radius(self) -> tuple[list[float], list[float]]:
        low, high = np.array(self.low), np.array(self.high)
        return ((high + low) / 2).tolist(), ((high - low) / 2).tolist()

    @cached_property
    def _inner_bounds(self) -> tuple[list[float], list[float]]:
        """The bounds, moved inward to whole numbers if the simulator takes those."""
        if np.dtype(self.dtype).kind != "f":
            return np.ceil(self.low).tolist(), np.floor(self.high).tolist()
        return list(self.low), list(self.high)

    def from_unit(self, unit: Array) -> Array:
        """Map [−1, 1] onto the bounds."""
        centre, radius = self._centre_and_radius
        return (unit * radius + centre).astype(np.float32)

    def to_unit(self, actions: Array) -> Array:
        centre, radius = self._centre_and_radius
        return ((actions - centre) / np.maximum(radius, 1e-30)).clip(-1, 1).astype(np.float32)

    def sample(self, rng: np.random.Generator) -> Any:
        return rng.integers(self.choices) if self.choices else self.from_unit(rng.uniform(-1, 1, self.size))

    def for_simulators(self, rows: Array) -> Any:
        """A policy's rows, each as the simulator takes it. Copies, because some simulators write into them."""
        if self.choices:
            return (rows.reshape(len(rows), -1)[:, 0].astype(int) + self.first).tolist()
        low, high = self._inner_bounds
        actions = np.minimum(np.maximum(rows[:, : len(low)], low), high)  # scaling may round past a bound
        actions = (actions if np.dtype(self.dtype).kind == "f" else np.rint(actions)).astype(self.dtype)
        return actions if self.shape is None else actions.reshape(len(rows), *self.shape)

    def for_simulator(self, row: Array) -> Any:
        return self.for_simulators(np.asarray(row)[None])[0]


class Task(Settings):
    observation_size: int
    actions: ActionSpace
    goal_space: GoalSpace = GoalSpace()
    success: Literal["arrival", "final_step"] = "final_step"
    success_key: str | None = None
    """The entry of `info` that holds the environment's own success test."""
    episode_steps: int | None = None
    """The time limit in simulator steps, if the environment declares one."""
    action_repeat: int = 1
    one_hot_from: int | None = None
    """The first value of a discrete observation, which policies see one-hot."""
    extra_keys: tuple[str, ...] = ()
    """Further entries of a goal task's observation. They follow `observation`, and count in its size."""
    goal_view: GoalView | None = None
    """Where the goals are in the environment's own observations, if those do not name them."""
    goal_keys: tuple[tuple[str, int], ...] = ()
    """Where the environment's own goals are dicts: each key and its size, in the order of the flat goal."""
    conformed: bool = False
    """A wrapper gives the environment its goals or its `compute_reward`, as `env.goal` asks."""
    notes: tuple[str, ...] = ()
    """What a user would not expect of how the environment is read."""
    fixed_tasks: int = 0
    """How many fixed tasks the environment has, if any. A reset's seed chooses task `seed % fixed_tasks + 1`."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The entries of a goal task's observation that make a row, in order."""
        return (GOAL_KEYS[0], *self.extra_keys, *GOAL_KEYS[1:]) if self.goal_space.size else ()

    @property
    def state_size(self) -> int:
        return self.observation_size + self.goal_space.size

    def split(self, raw: Any) -> tuple[Array, Array]:
        """Copy one raw observation, of any sizes, into (state, goal). The state is [observation, achieved_goal]."""
        (row,) = self.flatten([raw])
        cut = len(row) - (flat_size(raw["desired_goal"]) if self.goal_space.size else 0)
        return row[:cut], row[cut:]

    def flatten(self, raw: Sequence[Any]) -> Array:
        """Copy raw observations into rows of [observation, achieved_goal, the centre of desired_goal's region]."""
        if self.one_hot_from is not None:
            return np.asarray(np.arange(self.observation_size) == _table(raw) - self.one_hot_from, np.float32)
        if not self.goal_space.size:
            return _table(raw)
        *state, desired = (_table([each[key] for each in raw]) for key in self.keys)
        fits = desired.shape[1] == self.goal_space.size  # callers refuse other sizes, in their own words
        return np.concatenate([*state, self.goal_space.centred(desired) if fits else desired], axis=1)

    def finite_rows(self, raw: Sequence[Any], seeds: Sequence[int] | Array) -> tuple[Array, Array]:
        """Raw observations as (states, goals), which must be finite. `seeds` name the episodes in the error."""
        rows = self.flatten(raw)
        if np.count_nonzero(np.isfinite(rows)) < rows.size:
            row, column = np.argwhere(~np.isfinite(rows))[0]
            raise RunError(
                f"The environment gave NaN or infinity in {self.column_name(column)}, in the episode reset with seed "
                f"{seeds[row]}."
            )
        return rows[:, : self.state_size], rows[:, self.state_size :]

    def column_name(self, column: int) -> str:
        widths = self.observation_size, self.goal_space.size, self.goal_space.size
        return [f"{key}[{dim}]" for key, width in zip(GOAL_KEYS, widths, strict=True) for dim in range(width)][column]


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """What a step's `info` says of success, if anything."""
    for key in SUCCESS_KEYS:
        if key in info:
            return _is_true(info[key])
    return None


def _is_true(value: Any) -> bool:
    """Where there are several parts, such as one for each object, all must be."""
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, (dict, list, tuple, np.ndarray)):
        value = list(value.values()) if isinstance(value, dict) else np.ravel(value).tolist()
        return bool(value) and all(map(_is_true, value))
    return bool(value) and bool(value == value)  # NaN is no success


def flat(raw: Any) -> Array:
    """The numbers in one raw observation, as a new vector of full precision."""
    return _table([raw], np.float64).ravel()


def flat_size(raw: Any) -> int:
    return int(_table([raw]).size)


def _table(rows: Sequence[Any], dtype: type = np.float32) -> Array:
    """Values of one structure as a (rows, size) array. Dictionaries go by their sorted keys. Text is left out."""
    first = rows[0]
    if isinstance(first, np.ndarray) or not isinstance(first, Mapping | tuple | str):
        return np.array(rows, dtype).reshape(len(rows), -1)
    if isinstance(first, str):
        return np.zeros((len(rows), 0), dtype)
    keys = sorted(first) if isinstance(first, Mapping) else range(len(first))
    return np.concatenate([_table([row[key] for row in rows], dtype) for key in keys], axis=1)
