"""A task's own success test in place of its dense reward."""

from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.adapter import has_goals, has_success_test


class SuccessAsReward(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays 1 at the goal and 0 elsewhere."""

    def __init__(self, env: Any) -> None:
        if not (isinstance(env, gymnasium.Env) and has_goals(env.observation_space) and has_success_test(env)):
            raise UserError("env.reward=success needs goals, and a method _is_success(achieved, desired). Remove it.")
        super().__init__(env)
        self._test = env.get_wrapper_attr("_is_success")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        raw, _, terminated, truncated, info = self.env.step(action)
        return raw, float(self._test(raw["achieved_goal"], raw["desired_goal"])), terminated, truncated, info

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Array:
        return np.asarray(self._test(achieved, desired), float)
