"""Pick-and-place without physics, cheap enough to compare many methods on. Lengths are in half-widths of the table."""

import math

import gymnasium
import numpy as np
from gymnasium import spaces

REACH = 0.2  # of the magnet
STRIDE = 0.2  # along each axis
TOLERANCE = 0.15
LOW, HIGH = np.array([-1.0, -1.0, 0.0]), np.ones(3)


class Crane(gymnasium.Env):
    """A load follows the hook while that is near and its magnet is on, and otherwise drops to the table.

    The observation is the hook, the load and the way between them. An action is the hook's move, then the magnet.
    Half of the goals lie on the table, and half up to 0.8 above it.
    """

    def __init__(self):
        place, seen = spaces.Box(LOW, HIGH, dtype=np.float64), spaces.Box(-2, 2, (9,), np.float64)
        self.observation_space = spaces.Dict(observation=seen, achieved_goal=place, desired_goal=place)
        self.action_space = spaces.Box(-1, 1, (4,), np.float32)

    def compute_reward(self, achieved, desired, info):
        return (np.square(achieved - desired).sum(-1) < TOLERANCE**2) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hook = np.array([0, 0, 0.2])
        self.load = self.np_random.uniform([-0.4, -0.4, 0], [0.4, 0.4, 0])
        self.goal = self.np_random.uniform([-0.8, -0.8, -0.8], [0.8, 0.8, 0.8]).clip(LOW, HIGH)
        return self.observe(), {}

    def step(self, action):
        held = action[3] > 0 and math.dist(self.hook, self.load) < REACH
        self.hook = np.minimum(np.maximum(self.hook + STRIDE * action[:3], LOW), HIGH)
        self.load = self.hook if held else self.load * (1, 1, 0)
        met = math.dist(self.load, self.goal) < TOLERANCE
        return self.observe(), met - 1.0, False, False, {"is_success": met}

    def observe(self):
        seen = np.concatenate([self.hook, self.load, self.load - self.hook])
        return {"observation": seen, "achieved_goal": self.load.copy(), "desired_goal": self.goal.copy()}


gymnasium.register("Crane-v0", Crane, max_episode_steps=25)
