"""The drawbridge of Gürtler et al. (arXiv:2112.03100), in which to arrive early a ship has to set out late."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.tasks.base import Flags, Floats, GoalTask, clip_action

STEPS = 1000
RIVER, BRIDGE, HARBOUR, TOLERANCE = 10.0, 4.3, 9.0, 1.0
HOISTING, PULL, TOP_SPEED = 0.03, 1e-4, 0.03  # each per step
PASSABLE_FROM = 500 + 25 / 0.4  # the bridge starts to rise at step 500, by 0.4° a step, and a ship needs 25°
REBOUND = 0.1


class DrawbridgeEnv(GoalTask):
    """The action hoists or furls the sail, and nothing brakes. The observation is position, speed, sail and time.

    Speed is a share of the top speed, and time of the episode. Every episode starts alike.
    """

    metadata = {"render_modes": []}

    def __init__(self, render_mode: str | None = None) -> None:
        low, high = np.array([0.0, -1.0, 0.0, 0.0]), np.array([RIVER, 1.0, 1.0, np.inf])
        super().__init__(spaces.Box(low, high, dtype=np.float64), [0.0], [RIVER], render_mode)
        self.action_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        self._start_episode()

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        return np.asarray(np.abs(achieved_goal - desired_goal)[..., 0] <= TOLERANCE)

    def _start_episode(self) -> Floats:
        self._position = self._speed = self._sail = 0.0
        return np.array([HARBOUR])

    def _advance(self, action: Any) -> None:
        self._sail = min(max(self._sail + HOISTING * float(clip_action(action, 1)[0]), 0.0), 1.0)
        self._position = min(max(self._position + self._speed, 0.0), RIVER)
        self._speed = min(self._speed + PULL * self._sail, TOP_SPEED)
        if self._steps < PASSABLE_FROM and self._position > BRIDGE and self._speed > 0:
            self._speed *= -REBOUND

    def _sense(self) -> tuple[Floats, Floats]:
        state = np.array([self._position, self._speed / TOP_SPEED, self._sail, self._steps / STEPS])
        return state, state[:1].copy()
