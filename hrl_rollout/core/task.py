"""What is known about an environment, as plain data that is saved with the run."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import RunError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.sensing.layout import Layout
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")
SUCCESS_KEYS = ("is_success", "success")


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
    history: int = 0
    """How many past decisions end a state. `rollout/past.py` has their layout."""
    one_hot_from: int | None = None
    """The first value of a discrete observation, which policies see one-hot."""
    extra_keys: tuple[str, ...] = ()
    """Further entries of a goal task's observation. They follow `observation`, and count in its size."""
    layout: Layout = Layout()
    """Which of an observation's arrays are pictures, and which are privileged."""
    goal_view: GoalView | None = None
    """Where the goals are in the environment's own observations, if those do not name them."""
    goal_keys: tuple[tuple[str, int], ...] = ()
    """Where the environment's own goals are dicts: each key and its size, in the order of the flat goal."""
    notes: tuple[str, ...] = ()
    """What a user would not expect of how the environment is read."""
    fixed_tasks: int = 0
    """How many fixed tasks the environment has, if any. A reset's seed chooses task `seed % fixed_tasks + 1`."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The entries of a goal task's observation that make a row, in order."""
        return (GOAL_KEYS[0], *self.extra_keys, *GOAL_KEYS[1:]) if self.goal_space.size else ()

    @property
    def sensed_size(self) -> int:
        """Of [observation, achieved_goal], the part of a state that a simulator gives."""
        return self.observation_size + self.goal_space.size

    @property
    def state_size(self) -> int:
        vectors = self.vector_size + self.goal_space.size  # pictures have no past
        return self.sensed_size + self.history * (vectors + (self.actions.choices or self.actions.size))

    @property
    def given_size(self) -> int:
        """The `observation_size` before pictures are averaged down."""
        return self.layout.given_size if self.layout.depth else self.observation_size

    @property
    def vector_size(self) -> int:
        """The numbers of an observation that come before its pictures."""
        return self.layout.pictures.start if self.layout.depth else self.observation_size

    def hiding(self, names: Sequence[str]) -> Self:
        """With these entries privileged."""
        return self.model_copy(update={"layout": self.layout.hiding(names)})

    def without_pictures(self, states: Array) -> Array:
        return np.delete(states, self.layout.pictures, -1) if self.layout.depth else states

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
            return np.asarray(self.layout.arranged(_table(raw)))
        *own, achieved, desired = (_table([each[key] for each in raw]) for key in self.keys)
        state = [self.layout.arranged(np.concatenate(own, axis=1)), achieved] if self.layout.depth else [*own, achieved]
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
        return rows[:, : self.sensed_size], rows[:, self.sensed_size :]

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
