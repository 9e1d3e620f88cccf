"""A hand on a plane, and pucks that follow it while it is near and its magnet is on."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Magnet(gymnasium.Env):
    """The observation is the hand, then each puck. An action is the hand's move, then the magnet."""

    def __init__(self, pucks=1):
        self.count, box = pucks, lambda size: spaces.Box(-1, 1, (size,), np.float64)
        goal = box(2 * pucks)
        self.observation_space = spaces.Dict(observation=box(2 + 2 * pucks), achieved_goal=goal, desired_goal=goal)
        self.action_space = spaces.Box(-1, 1, (3,), np.float32)

    def compute_reward(self, achieved, desired, info):
        offsets = np.reshape(achieved - desired, (*np.shape(achieved)[:-1], -1, 2))
        return (np.linalg.norm(offsets, axis=-1) < 0.1).all(-1) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand = self.np_random.uniform(-0.8, 0.8, 2)
        self.pucks, self.goal = self.np_random.uniform(-0.8, 0.8, (2, self.count, 2))
        return self.observe(), {}

    def step(self, action):
        held = (np.linalg.norm(self.pucks - self.hand, axis=1) < 0.1) & (action[2] > 0)
        before, self.hand = self.hand, (self.hand + 0.1 * action[:2]).clip(-1, 1)
        self.pucks[held] = (self.pucks[held] + self.hand - before).clip(-1, 1)
        reward = float(self.compute_reward(self.pucks.ravel(), self.goal.ravel(), {}))
        return self.observe(), reward, False, False, {"is_success": reward == 0}

    def observe(self):
        pucks = self.pucks.flatten()
        return {"observation": np.append(self.hand, pucks), "achieved_goal": pucks, "desired_goal": self.goal.flatten()}


gymnasium.register("Magnet-v0", Magnet, max_episode_steps=50)
gymnasium.register("TwoMagnets-v0", Magnet, max_episode_steps=100, kwargs={"pucks": 2})
