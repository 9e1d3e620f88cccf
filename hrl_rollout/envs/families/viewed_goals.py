"""A plain environment as one with goals, by a `GoalView`."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import flat, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import GymEnv


class ViewedGoals(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays 1 at the goal and 0 elsewhere, plus the terms. Success is the environment's to report, if it does."""

    def __init__(self, env: GymEnv, view: GoalView, notes: tuple[str, ...] = ()) -> None:
        super().__init__(env)
        self.goal_view = view
        self.task_facts = {"goal_view": view, "notes": notes}
        self._given: Array | None = None
        size = len(flat(env.observation_space.sample()))
        if (last := max(view.dims + (view.desired_dims or ()))) >= size:
            raise UserError(f"env.goal names entry {last}, but the observation's entries are 0 to {size - 1}.")
        example = view.observe(np.zeros(size), np.zeros(size))
        boxes: dict[str, Any] = {
            key: spaces.Box(-np.inf, np.inf, value.shape, np.float64) for key, value in example.items()
        }
        if isinstance(own := env.observation_space, spaces.Box):
            low, high = (bound.ravel().take(view.dims).astype(float) for bound in (own.low, own.high))
            boxes["achieved_goal"] = boxes["desired_goal"] = spaces.Box(low, high, dtype=np.float64)
        self.observation_space = spaces.Dict(**boxes)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        raw, info = self.env.reset(seed=seed, options=options)
        if (key := self.goal_view.info) and key not in info:
            raise UserError(f"env.goal.info is '{key}', but reset() gives an info with the keys {list(info)}.")
        return self._observe(raw, info), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        raw, _, terminated, truncated, info = self.env.step(action)
        observation = self._observe(raw, info)
        if (success := reported_success(info)) is None:
            success = bool(self.goal_view.met(observation["achieved_goal"], observation["desired_goal"]))
            info = {**info, "success": success}
        return observation, success + self._terms(info), terminated, truncated, info

    def compute_reward(self, achieved: Array, desired: Array, info: Any) -> Array:
        terms = (weight * np.squeeze(info[key]) for key, weight in self.goal_view.terms.items())  # or columns of them
        return np.asarray(self.goal_view.met(achieved, desired) + sum(terms, 0.0))

    def _terms(self, info: Mapping[str, Any]) -> float:
        total = 0.0
        for key, weight in self.goal_view.terms.items():
            try:
                total += weight * float(np.asarray(info[key]).item())
            except (KeyError, TypeError, ValueError):
                raise UserError(
                    f"env.goal.terms needs one number in info['{key}'] at every step. Its keys are {list(info)}."
                ) from None
        return total

    def _observe(self, raw: Any, info: Mapping[str, Any]) -> dict[str, Array]:
        if (key := self.goal_view.info) and key in info:  # also after a step, where the goal moves
            self._given = flat(info[key])
        return self.goal_view.observe(flat(raw), self._given)
