"""What a real robot has and its simulator lacks, as wrappers for `env.wrappers`. From this folder:

    hrl-rollout train FetchReach-v4 \\
        'env.wrappers=[robot_wrappers:Delay, {name: robot_wrappers:Sensors, options: {count: 5}}]'

They draw from the environment's `np_random`, so that a reset's seed repeats its episode.
"""

from collections import deque

import gymnasium
import numpy as np
from gymnasium import spaces


class Delay(gymnasium.Wrapper):
    """Each command takes effect so many steps late. Until the first arrives, the robot is given zeros."""

    def __init__(self, env, steps=2):
        super().__init__(env)
        self.steps = steps

    def reset(self, **kwargs):
        self.on_their_way = deque([np.zeros(self.action_space.shape, self.action_space.dtype)] * self.steps)
        return self.env.reset(**kwargs)

    def step(self, action):
        self.on_their_way.append(action)
        return self.env.step(self.on_their_way.popleft())


class Sensors(gymnasium.ObservationWrapper):
    """Only the first `count` entries of a goal task's observation are measured. FetchReach's first 5 are positions."""

    def __init__(self, env, count):
        super().__init__(env)
        self.count, whole = count, env.observation_space["observation"]
        measured = spaces.Box(whole.low[:count], whole.high[:count], dtype=whole.dtype)
        self.observation_space = spaces.Dict({**env.observation_space, "observation": measured})

    def observation(self, observation):
        return observation | {"observation": observation["observation"][: self.count]}


class Motors(gymnasium.ActionWrapper):
    """Each episode scales the commands by its own `strength`, which reset's info tells, for `evaluate --by`."""

    def __init__(self, env, weakest=0.5):
        super().__init__(env)
        self.weakest = weakest

    def reset(self, **kwargs):
        observation, info = self.env.reset(**kwargs)
        self.strength = self.np_random.uniform(self.weakest, 1)
        return observation, info | {"strength": self.strength}

    def action(self, action):
        return self.strength * action
