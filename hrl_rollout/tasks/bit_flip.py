"""Bit flipping, from Hindsight Experience Replay (Andrychowicz et al. 2017)."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.tasks.base import Flags, Floats, GoalTask


class BitFlipEnv(GoalTask):
    """Turn one bit string into another within `n_bits` steps. Action i flips bit i."""

    def __init__(self, n_bits: int = 15, render_mode: str | None = None) -> None:
        if n_bits < 1:
            raise ValueError(f"n_bits must be at least 1, got {n_bits}")
        state_space = spaces.Box(0.0, 1.0, (n_bits,), np.float64)
        super().__init__(state_space, np.zeros(n_bits), np.ones(n_bits), render_mode)
        self.action_space = spaces.Discrete(n_bits)
        self.n_bits = n_bits
        self.max_episode_steps = n_bits
        self._bits = np.zeros(n_bits)

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        # Rounding lets a continuous parent propose subgoals.
        return np.asarray(((achieved_goal > 0.5) == (desired_goal > 0.5)).all(axis=-1))

    def _start_episode(self) -> Floats:
        while True:
            self._bits, goal = self.np_random.integers(2, size=(2, self.n_bits)).astype(np.float64)
            if not np.array_equal(self._bits, goal):
                return np.array(goal)

    def _advance(self, action: Any) -> None:
        index = np.asarray(action)
        if index.shape != () or index.dtype.kind not in "iu" or not 0 <= index < self.n_bits:
            raise ValueError(f"expected an integer action from 0 to {self.n_bits - 1}, got {action!r}")
        self._bits[index] = 1.0 - self._bits[index]

    def _sense(self) -> tuple[Floats, Floats]:
        return self._bits.copy(), self._bits.copy()
