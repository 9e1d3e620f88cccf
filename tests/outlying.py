"""Tasks whose steps report a cost that is no part of the reward."""

import gymnasium
import numpy as np
from tiny_runs import Walk


class Outlying(Walk):
    """A step costs how far it ends from the middle, in so many `units`. It may come as Safety-Gymnasium gives it."""

    def __init__(self, units=1.0, six_values=False):
        super().__init__()
        self.units, self.six_values = units, six_values

    def step(self, action):
        seen, reward, terminated, truncated, info = super().step(action)
        cost = self.units * float(np.abs(seen["achieved_goal"]).sum())
        if self.six_values:
            return seen, reward, cost, terminated, truncated, info
        return seen, reward, terminated, truncated, info | {"cost": cost}


gymnasium.register("Outlying-v0", Outlying, max_episode_steps=10)
