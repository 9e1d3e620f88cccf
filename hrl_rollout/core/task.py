"""What is known about an environment, as plain data that is saved with the run."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array


class ActionSpace(Settings):
    """A box of real vectors, or `choices` whole numbers from `first` on."""

    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    shape: tuple[int, ...] | None = None
    """The shape that the simulator expects, if not a vector."""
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

    def from_unit(self, unit: Array) -> Array:
        """Map [−1, 1] onto the bounds."""
        centre, radius = self._centre_and_radius
        return (unit * radius + centre).astype(np.float32)

    def to_unit(self, actions: Array) -> Array:
        centre, radius = self._centre_and_radius
        return ((actions - centre) / np.maximum(radius, 1e-30)).clip(-1, 1).astype(np.float32)

    def sample(self, rng: np.random.Generator) -> Any:
        return rng.integers(self.choices) if self.choices else self.from_unit(rng.uniform(-1, 1, self.size))

    def for_simulator(self, row: Array) -> Any:
        """One policy's row as the simulator takes it. A copy, because some simulators write into it."""
        if self.choices:
            return int(row.flat[0]) + self.first
        action = row[: self.size].astype(np.float32)
        return action if self.shape is None else action.reshape(self.shape)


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

    @property
    def state_size(self) -> int:
        return self.observation_size + self.goal_space.size

    def split(self, raw: Any) -> tuple[Array, Array]:
        """Copy one raw observation into (state, goal). The state is [observation, achieved_goal]."""
        if self.goal_space.size:
            parts = _leaves(raw["observation"]) + _leaves(raw["achieved_goal"])
            return np.concatenate(parts, dtype=np.float32), np.array(raw["desired_goal"], np.float32).ravel()
        if self.one_hot_from is not None:
            raw = np.arange(self.observation_size) == raw - self.one_hot_from
        return np.concatenate(_leaves(raw), dtype=np.float32), np.empty(0, np.float32)


def flat_size(raw: Any) -> int:
    return sum(leaf.size for leaf in _leaves(raw))


def _leaves(raw: Any) -> list[Array]:
    if isinstance(raw, np.ndarray):
        return [raw.ravel()]
    if isinstance(raw, Mapping):
        return [leaf for key in sorted(raw) for leaf in _leaves(raw[key])]
    if isinstance(raw, tuple):
        return [leaf for part in raw for leaf in _leaves(part)]
    return [np.ravel(raw)]
