"""Goals that are dicts of arrays, as flat vectors in the order of the sorted keys."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS, flat
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import GymEnv

_KITCHEN_TOLERANCE = 0.3


class DictGoals(gymnasium.ObservationWrapper[Any, Any, Any]):
    """The environment's own `compute_reward` is given dicts again."""

    def __init__(self, env: GymEnv) -> None:
        super().__init__(env)
        own: Any = env.observation_space
        achieved, desired = own["achieved_goal"], own["desired_goal"]
        if not all(isinstance(part, spaces.Box) for part in desired.values()):
            raise UserError("Where goals are dicts, each of their entries must be a Box.")
        self._parts: dict[str, spaces.Box] = {key: desired[key] for key in sorted(desired)}
        if not isinstance(achieved, spaces.Dict) or _shapes(achieved) != _shapes(desired):
            raise UserError(
                "achieved_goal and desired_goal must have the same keys and shapes in the observation space."
            )
        if not env.has_wrapper_attr("compute_reward"):
            raise UserError("The environment has goals but no compute_reward(achieved, desired, info). Add one.")
        sizes = {key: int(np.prod(part.shape)) for key, part in self._parts.items()}
        self.task_facts = {"goal_keys": tuple(sizes.items())}
        self._cuts = np.cumsum(list(sizes.values()))[:-1]
        self.observation_space = spaces.Dict({**own, **{key: _flat_box(own[key]) for key in GOAL_KEYS[1:]}})

    def observation(self, observation: Any) -> Any:
        return {**observation, **{key: flat(observation[key]) for key in GOAL_KEYS[1:]}}

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Any:
        return self.env.get_wrapper_attr("compute_reward")(self._as_dict(achieved), self._as_dict(desired), info)

    def compute_terminated(self, achieved: Array, desired: Array, info: Any) -> Any:
        if not self.env.has_wrapper_attr("compute_terminated"):
            return False
        return self.env.get_wrapper_attr("compute_terminated")(self._as_dict(achieved), self._as_dict(desired), info)

    def _as_dict(self, goals: Array) -> dict[str, Array]:
        """(..., goal) to arrays of (..., the key's shape)."""
        parts = {}
        for (key, space), values in zip(self._parts.items(), np.split(goals, self._cuts, axis=-1), strict=True):
            whole = np.dtype(space.dtype).kind != "f"
            parts[key] = (np.rint(values).astype(space.dtype) if whole else values).reshape(
                goals.shape[:-1] + space.shape
            )
        return parts


class Kitchen(DictGoals):
    """FrankaKitchen pays once for each task, so its reward is no function of the goals. This pays when all are done."""

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        raw, _, terminated, truncated, info = super().step(action)
        reward = float(self.compute_reward(raw["achieved_goal"], raw["desired_goal"], info))
        success = len(info["episode_task_completions"]) == len(self._parts)
        return raw, reward, terminated, truncated, {**info, "success": success}

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Any:
        squares = np.add.reduceat(np.square(achieved - desired), [0, *self._cuts], axis=-1)
        return (squares < _KITCHEN_TOLERANCE**2).all(-1).astype(float)


def _shapes(space: Any) -> dict[str, Any]:
    return {key: part.shape for key, part in space.items()}


def _flat_box(space: Any) -> Any:
    low, high = (flat({key: getattr(part, side) for key, part in space.items()}) for side in ("low", "high"))
    return spaces.Box(low, high, dtype=np.float64)
