"""A point in a square. Each task adds one trait of a real robot, or of the way that people write rewards."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.types import Array

Info = dict[str, Any]


def _apart(one: Array, other: Array | float) -> Array:
    return np.linalg.norm(np.subtract(one, other), axis=-1)


class Point(gymnasium.Env[Any, Any]):
    """Actions are velocities, and a step costs 1 unless it ends within 0.1 of the goal."""

    episode_steps = 30
    stride = 0.15
    ends_at_goal = False

    def __init_subclass__(cls) -> None:
        gymnasium.register(f"{cls.__name__}-v0", cls, max_episode_steps=cls.episode_steps)

    def __init__(self) -> None:
        square = spaces.Box(-1, 1, (2,), np.float64)
        self.observation_space = spaces.Dict(observation=square, achieved_goal=square, desired_goal=square)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        super().reset(seed=seed)
        anywhere = self.np_random.uniform(-0.8, 0.8, (2, 2))
        self.position, self.goal = self._ends(anywhere)
        self.carried = np.zeros(2)  # from one step to the next, unseen
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Info, float, bool, bool, Info]:
        moved = np.clip(self.position + self._shift(action), -1, 1)
        self.position = self.position if self._in_wall(*moved) else moved
        arrived = bool(self._meets(self.position, self.goal))
        info = {"is_success": arrived, **self._extras()}
        reward = float(self.compute_reward(self.position, self.goal, info))
        return self._observation(), reward, (arrived and self.ends_at_goal) or self._crashed(), False, info

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Info) -> Array:
        return self._meets(achieved_goal, desired_goal) - 1.0

    def _meets(self, achieved: Array, desired: Array) -> Array:
        return _apart(achieved, desired) < 0.1

    def _ends(self, anywhere: Array) -> Array:
        """The start and the goal, as two rows."""
        return anywhere

    def _shift(self, action: Any) -> Array:
        return self.stride * np.clip(action, -1, 1)

    def _in_wall(self, x: float, y: float) -> bool:
        return False

    def _crashed(self) -> bool:
        return False

    def _extras(self) -> Info:
        return {}

    def _sensed(self) -> Array:
        return self.position.copy()

    def _observation(self) -> Info:
        return {"observation": self._sensed(), "achieved_goal": self.position.copy(), "desired_goal": self.goal.copy()}


class DenseLane(Point):
    """The reward is minus the distance, so leaving the lane, which ends the episode, looks cheap."""

    episode_steps, ends_at_goal = 60, True

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Info) -> Array:
        return -_apart(achieved_goal, desired_goal)

    def _ends(self, anywhere: Array) -> Array:
        return np.column_stack([(-0.9, 0.8), self.np_random.uniform(-0.1, 0.1, 2)])

    def _crashed(self) -> bool:
        return bool(abs(self.position[1]) > 0.3)


class TwoDoors(Point):
    """Each step in the nearer of a wall's two doors takes `price` off the reward."""

    episode_steps, stride, ends_at_goal = 150, 0.06, True

    def __init__(self, price: float = 100.0) -> None:
        super().__init__()
        self.price = price

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Info) -> Array:
        return super().compute_reward(achieved_goal, desired_goal, info) - self.price * np.asarray(info["cost"])

    def _ends(self, anywhere: Array) -> Array:
        return np.array([(-0.6, 0.2), (0.6, 0.2)]) + self.np_random.uniform(-0.15, 0.15, (2, 2))

    def _in_wall(self, x: float, y: float) -> bool:
        return abs(x) <= 0.1 and abs(y) <= 0.65

    def _extras(self) -> Info:
        x, y = self.position
        return {"cost": float(abs(x) < 0.2 and y > 0.6)}


class LoadingBay(Point):
    """The goal lies behind a wall, and is a square of which the desired point is a corner."""

    episode_steps, stride, ends_at_goal = 150, 0.06, True

    def _meets(self, achieved: Array, desired: Array) -> Array:
        inside = np.subtract(achieved, desired)
        return (inside.min(-1) >= 0) & (inside.max(-1) < 0.2)

    def _ends(self, anywhere: Array) -> Array:
        return np.array([(-0.5, -0.6), (-0.5, 0.5)]) + self.np_random.uniform(-0.2, 0.2, (2, 2))

    def _in_wall(self, x: float, y: float) -> bool:
        return abs(y) <= 0.1 and x <= 0.65


class Logged(Point):
    """The reward reads one number of `info`, which also holds a large picture."""

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Info) -> Array:
        return super().compute_reward(achieved_goal, desired_goal, info) - info["effort"]

    def _extras(self) -> Info:
        return {"frame": np.zeros((240, 320, 3), np.uint8), "effort": 0.01}


class Puddle(Point):
    """The straight way crosses a puddle, which `info["cost"]` tells of and the reward does not."""

    def _ends(self, anywhere: Array) -> Array:
        return np.column_stack([(-0.7, 0.7), self.np_random.uniform(-0.3, 0.3, 2)])

    def _extras(self) -> Info:
        return {"cost": float(_apart(self.position, 0) < 0.35)}


class Lagging(Point):
    """A command moves the point at the next step, and far."""

    stride = 0.4

    def _shift(self, action: Any) -> Array:
        due, self.carried = self.carried, super()._shift(action)
        return due


class NoSpeedometer(Point):
    """Actions are forces, and the velocity is not observed."""

    episode_steps, stride = 50, 0.04

    def _shift(self, action: Any) -> Array:
        stopped_by_edge = np.abs(self.position) >= 1
        self.carried = np.where(stopped_by_edge, 0, self.carried) + super()._shift(action)
        return self.carried


class Keypad(Point):
    """Three keys for each axis."""

    def __init__(self) -> None:
        super().__init__()
        self.action_space = spaces.MultiDiscrete([3, 3])

    def _shift(self, action: Any) -> Array:
        return super()._shift(np.array([-0.6, 0, 0.6])[action])


class Clutch(Point):
    """A velocity, and a switch that must be on."""

    def __init__(self) -> None:
        super().__init__()
        self.action_space = spaces.Dict(velocity=self.action_space, clutch=spaces.Discrete(2))

    def _shift(self, action: Any) -> Array:
        return super()._shift(action["clutch"] * action["velocity"])


class Camera(Point):
    """The point is a red disc in a noisy picture."""

    _TICKS = np.linspace(-1.1, 1.1, 48)
    _PIXELS = np.dstack(np.meshgrid(_TICKS, _TICKS))

    def __init__(self) -> None:
        super().__init__()
        self.observation_space["observation"] = spaces.Box(0, 255, (48, 48, 3), np.uint8)

    def _sensed(self) -> Array:
        noise = self.np_random.integers(40, size=(48, 48, 3), dtype=np.uint8)
        on_disc = _apart(self._PIXELS, self.position) < 0.12
        return np.where(on_disc[..., None], np.array([230, 60, 30], np.uint8), noise)
