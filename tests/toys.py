"""Tiny environments and scripted policies whose behaviour can be worked out by hand."""

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout import Decision, Policy


class Plane(gymnasium.Env):
    """A point that moves by its action, in every convention that goal environments come in."""

    def __init__(
        self,
        size=2,
        unit=1.0,
        bounds=(-1.0, 1.0),
        rewards=(-1.0, 0.0),
        success_key="is_success",
        terminates=False,
        batched=True,
        needs_info=False,
        reuses_arrays=False,
        start=None,
        goal=None,
        goal_drift=0.0,
        nan_at=None,
    ):
        self.__dict__.update(locals())
        box = spaces.Box(-np.inf, np.inf, (size,), np.float64)
        self.observation_space = spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = spaces.Box(*np.float32(bounds), (size,), np.float32)
        self.buffers = {key: np.zeros(size) for key in self.observation_space}
        self.steps_taken = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.target = self.np_random.uniform(-4, 4, (2, self.size))
        self.position = self.position if self.start is None else np.array(self.start, float)
        self.target = self.target if self.goal is None else np.array(self.goal, float)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        low, high = self.bounds
        self.steps_taken += 1
        self.position = self.position + (2 * action - low - high) / (high - low)
        info = {"slack": 0.5 * self.unit, "effort": float(np.abs(action).sum())}
        reward = float(self.compute_reward(self.position * self.unit, self.target * self.unit, info))
        success = reward == self.rewards[1]
        if self.success_key:
            info[self.success_key] = success
        self.target = self.target + self.goal_drift
        if self.steps_taken == self.nan_at:
            self.position[1] = np.nan
        return self.observe(), reward, success and self.terminates, False, info

    def observe(self):
        values = {"observation": self.position, "achieved_goal": self.position, "desired_goal": self.target}
        for key, value in values.items():
            self.buffers[key][:] = value * self.unit
        return self.buffers if self.reuses_arrays else {key: value.copy() for key, value in self.buffers.items()}

    def compute_reward(self, achieved, desired, info):
        distance = np.linalg.norm(achieved - desired, axis=-1 if self.batched else None)
        return np.where(distance <= (info["slack"] if self.needs_info else 0.5 * self.unit), *self.rewards[::-1])

    def compute_terminated(self, achieved, desired, info):
        return self.terminates and self.compute_reward(achieved, desired, info) == self.rewards[1]


gymnasium.register("Plane-v0", Plane, max_episode_steps=20)


def plane(steps=20, **kwargs):
    """A `make_env` for workers."""
    return lambda: gymnasium.make("Plane-v0", max_episode_steps=steps, disable_env_checker=True, **kwargs)


class Straight(Policy):
    """Heads for its goal, as a parent by subgoals at most `stride` away in each dimension."""

    class Options(Policy.Options):
        stride: float = 1.0

    def act(self, situation):
        move = (situation.goal - situation.achieved).clip(-self.options.stride, self.options.stride)
        return Decision(situation.achieved + move if self.child_policy else move)


class Scripted(Policy):
    """Plays back `actions`, one per decision, across attempts."""

    def __init__(self, actions, child_policy=None, **kwargs):
        super().__init__(child_policy, **kwargs)
        self.actions = iter(actions)

    def act(self, situation):
        return Decision(np.array([[next(self.actions)]], np.float32))


def three_straight_levels():
    return Straight(Straight(Straight(horizon=3), horizon=3, stride=2), stride=4)


def plane_config(*levels, **settings):
    """A config for a short run on the plane, by default of a level that needs no TensorFlow."""
    base = {"env": {"id": "toys:Plane-v0"}, "total_steps": 400, "steps_per_iteration": 200}
    return base | {"levels": list(levels) or [{"policy": "random"}], "evaluation": {"episodes": 4}} | settings
