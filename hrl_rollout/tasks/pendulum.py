"""The pendulum swing-up of Levy et al. (arXiv:1712.00948), on the dynamics of Gymnasium's Pendulum-v1."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from hrl_rollout.tasks.base import Flags, Floats, GoalTask, clip_action

DT = 0.02  # s per action
MAX_TORQUE = 2.0  # N m
MAX_SPEED = 15.0  # rad/s
START_NOISE = 0.05  # rad and rad/s
GOAL_RANGE = np.array([math.radians(16.0), 0.6])
ANGLE_TOLERANCE = math.radians(9.5)
SPEED_TOLERANCE = 0.6  # rad/s

# Angular accelerations of a uniform rod of 1 kg and 1 m under g = 10 m/s^2.
_GRAVITY_GAIN = 15.0
_TORQUE_GAIN = 3.0
_IMAGE_SIZE = 256  # pixels


class PendulumGoalEnv(GoalTask):
    """Swing up from hanging to a goal (angle, angular velocity). Angle 0 is upright.

    Args:
        fixed_goal: Always ask for (0, 0), Levy's test goal, instead of drawing a goal near it.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / DT)}

    def __init__(self, fixed_goal: bool = False, render_mode: str | None = None) -> None:
        state_high = np.array([1.0, 1.0, MAX_SPEED])
        goal_high = np.array([math.pi, MAX_SPEED])
        state_space = spaces.Box(-state_high, state_high, dtype=np.float64)
        super().__init__(state_space, -goal_high, goal_high, render_mode)
        self.action_space = spaces.Box(-MAX_TORQUE, MAX_TORQUE, (1,), np.float32)
        self.fixed_goal = fixed_goal
        self.goal_tolerance = np.array([ANGLE_TOLERANCE, SPEED_TOLERANCE])
        self._angle = math.pi
        self._speed = 0.0

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        error = achieved_goal - desired_goal
        angle_error = (error[..., 0] + math.pi) % math.tau - math.pi
        return (np.abs(angle_error) < ANGLE_TOLERANCE) & (np.abs(error[..., 1]) < SPEED_TOLERANCE)

    def render(self) -> Any:
        """The rod in red over the goal angle in green, as (height, width, 3) bytes."""
        if self.render_mode is None:
            return None
        image = np.full((_IMAGE_SIZE, _IMAGE_SIZE, 3), 255, dtype=np.uint8)
        _draw_rod(image, float(self.goal[0]), (170, 225, 170))
        _draw_rod(image, self._angle, (200, 70, 70))
        return image

    def _start_episode(self) -> Floats:
        offset, self._speed = self.np_random.uniform(-START_NOISE, START_NOISE, 2).tolist()
        self._angle = math.remainder(math.pi + offset, math.tau)
        return np.zeros(2) if self.fixed_goal else self.np_random.uniform(-GOAL_RANGE, GOAL_RANGE)

    def _advance(self, action: Any) -> None:
        torque = float(clip_action(action, 1, MAX_TORQUE)[0])
        speed = self._speed + (_GRAVITY_GAIN * math.sin(self._angle) + _TORQUE_GAIN * torque) * DT
        self._speed = min(max(speed, -MAX_SPEED), MAX_SPEED)
        self._angle = math.remainder(self._angle + self._speed * DT, math.tau)

    def _sense(self) -> tuple[Floats, Floats]:
        state = np.array([math.cos(self._angle), math.sin(self._angle), self._speed])
        return state, np.array([self._angle, self._speed])


def _draw_rod(image: NDArray[np.uint8], angle: float, colour: tuple[int, int, int]) -> None:
    axis = np.linspace(1.2, -1.2, len(image))  # m from the pivot
    up, left = axis[:, None], axis[None, :]
    along = np.clip(up * math.cos(angle) + left * math.sin(angle), 0.0, 1.0)
    image[np.hypot(up - along * math.cos(angle), left - along * math.sin(angle)) < 0.06] = colour
