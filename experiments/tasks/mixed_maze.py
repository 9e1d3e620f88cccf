"""A task whose state shows only through a fixed random mixture, and a policy that sees nothing else of it."""

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout import ActorCriticPolicy


class Mixed(gymnasium.ObservationWrapper):
    """Each of `size` observations is a weighted sum of all the task's own, such as position and velocity."""

    def __init__(self, env, size=12, seed=0):
        super().__init__(env)
        self.mixture = np.random.default_rng(seed).normal(size=(size, *env.observation_space["observation"].shape))
        mixed = spaces.Box(-np.inf, np.inf, (size,), np.float64)
        self.observation_space = spaces.Dict({**env.observation_space, "observation": mixed})

    def observation(self, observation):
        return observation | {"observation": self.mixture @ observation["observation"]}


class WithoutOffset(ActorCriticPolicy):
    """For the top level. It sees the observation and the goal, but not the offset, which would tell the position."""

    def built_in_features(self):
        observation, _offset, goal = super().built_in_features()
        return [observation, goal]
