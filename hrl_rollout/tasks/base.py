"""What all the tasks share: Dict observations, the sparse reward and the episode's bookkeeping."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Observation = dict[str, Floats]


class GoalTask(gymnasium.Env[Observation, Any], ABC):
    """A task that pays 0 where its goal is met and -1 elsewhere."""

    ends_on_arrival = True
    max_episode_steps: float = np.inf  # for a limit that follows from the arguments, and so cannot be registered

    def __init__(
        self, state_space: spaces.Box, goal_low: ArrayLike, goal_high: ArrayLike, render_mode: str | None
    ) -> None:
        modes = self.metadata["render_modes"]
        if render_mode is not None and render_mode not in modes:
            raise ValueError(f"{type(self).__name__} has the render modes {modes}, not {render_mode!r}")
        self.render_mode = render_mode
        self._goal_low = np.array(goal_low, dtype=np.float64)
        self._goal_high = np.array(goal_high, dtype=np.float64)
        self.observation_space: spaces.Space[Any] = spaces.Dict(
            observation=state_space,
            achieved_goal=spaces.Box(self._goal_low, self._goal_high, dtype=np.float64),
            desired_goal=spaces.Box(self._goal_low, self._goal_high, dtype=np.float64),
        )
        self.goal: Floats = np.zeros_like(self._goal_low)
        self._steps = 0

    @abstractmethod
    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        """Whether each goal is met: (..., goal_dim) twice, broadcast against each other -> (...)."""

    @abstractmethod
    def _start_episode(self) -> Floats:
        """Set the whole state from `np_random` alone, and return the episode's goal."""

    @abstractmethod
    def _advance(self, action: Any) -> None:
        """Apply one action."""

    @abstractmethod
    def _sense(self) -> tuple[Floats, Floats]:
        """The observation and the achieved goal, as new arrays."""

    def compute_reward(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: Any = None) -> Floats:
        """0 where the goal is met, else -1: (..., goal_dim) twice -> (...)."""
        return self.goal_met(np.asarray(achieved_goal), np.asarray(desired_goal)).astype(np.float64) - 1.0

    def compute_terminated(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: Any = None) -> Flags:
        """Whether the episode would end here: (..., goal_dim) twice -> (...)."""
        return self.goal_met(np.asarray(achieved_goal), np.asarray(desired_goal)) & self.ends_on_arrival

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.goal, self._steps = self._start_episode(), 0
        observation, success = self._observe()
        return observation, {"is_success": success}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._advance(action)
        self._steps += 1
        observation, success = self._observe()
        terminated, truncated = success and self.ends_on_arrival, self._steps >= self.max_episode_steps
        return observation, 0.0 if success else -1.0, terminated, truncated, {"is_success": success}

    def _observe(self) -> tuple[Observation, bool]:
        state, achieved = self._sense()
        if self.render_mode == "human":
            self.render()
        observation = {"observation": state, "achieved_goal": achieved, "desired_goal": self.goal.copy()}
        return observation, bool(self.goal_met(achieved, self.goal))

    def _within_bounds(self, goal: Floats) -> Floats:
        return np.minimum(np.maximum(goal, self._goal_low), self._goal_high)


def clip_action(action: ArrayLike, size: int, limit: float = 1.0) -> Floats:
    """The action clipped to +-limit. NaN is refused, because MuJoCo would answer it by resetting itself."""
    values = np.asarray(action, dtype=np.float64)
    if values.shape != (size,):
        raise ValueError(f"expected an action of shape ({size},), got shape {values.shape}")
    if np.isnan(values).any():
        raise ValueError(f"the action contains NaN: {values}")
    return np.minimum(np.maximum(values, -limit), limit)
