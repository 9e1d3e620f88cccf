"""Environments for worker processes, light enough to import quickly. `FAULT_FILE`, once it exists, names a fault."""

import os
import re
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import warn
from hrl_rollout.tasks.base import GoalTask

SPEED = 0.4
WIND = 0.0


class Point(GoalTask):
    """Episodes end on arrival, so their lengths differ."""

    def __init__(self, sleep_s=0.0, alone=False):
        super().__init__(spaces.Box(-1, 1, (2,), np.float64), [-1, -1], [1, 1], None)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.sleep_s = sleep_s
        if alone:
            assert not hasattr(Point, "taken"), "one per process"
            Point.taken = True

    def goal_met(self, achieved_goal, desired_goal):
        return np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.3

    def step(self, action):
        *outcome, info = super().step(action)
        time.sleep(self.sleep_s)
        return *outcome, info | {"pid": os.getpid(), "tensorflow": "tensorflow" in sys.modules} | _fault()

    def _start_episode(self):
        self.position = self.np_random.uniform(-0.2, 0.2, 2)
        return self.np_random.uniform(0.4, 0.7, 2) * self.np_random.choice([-1, 1], 2)

    def _advance(self, action):
        self.position = self._within_bounds(self.position + SPEED * action)

    def _sense(self):
        return self.position.copy(), self.position.copy()


class Gusty(Point):
    """Its wind has many sources, and blows only from the 12th step on, later than any trial looks."""

    wind = 0.0

    def __init__(self, wind=0.0, **kwargs):
        super().__init__(**kwargs)
        self.breeze = wind + float(os.environ.get("GUSTY_WIND", 0))

    def _start_episode(self):
        self.age = 0
        return super()._start_episode()

    def _advance(self, action):
        self.age += 1
        super()._advance(0.1 * action)
        if self.age >= 12:
            from remote_weather import TODAY

            self.position = self._within_bounds(self.position + WIND + self.wind + self.breeze + draught() + TODAY.wind)


def draught():
    return 0.0


def _fault():
    path = Path(os.environ.get("FAULT_FILE", "/nonexistent"))
    match path.exists() and path.read_text():
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            path.with_suffix(f".{os.getpid()}").touch()
            re.fullmatch("(a+)+", "a" * 60 + "b")  # compiled code that lets no other thread run
        case "raise":
            raise ZeroDivisionError("the simulator broke")
        case "warn":
            warn("The floor is slippery.")
            warnings.warn("The wheels are worn.", stacklevel=1)
        case "lock":
            return {"lock": threading.Lock()}
    return {}


gymnasium.register("Point-v0", Point, max_episode_steps=10)
gymnasium.register("Gusty-v0", Gusty, max_episode_steps=13)
