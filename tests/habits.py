"""One task, a cart that must stop near a mark, written with the habits and slips of users' environments."""

import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

NEAR = 0.12


def plane(*shape, bound=1.0):
    return spaces.Box(-bound, bound, shape or (2,), np.float64)


def registered(maker):
    gymnasium.register(f"Cart{maker.__name__}-v0", maker, max_episode_steps=25)
    return maker


@registered
class Sound(gymnasium.Env):
    action_space = spaces.Box(-1, 1, (2,), np.float32)
    steps = 0

    def __init__(self, **unused):
        self.observation_space = spaces.Dict(observation=plane(), achieved_goal=plane(), desired_goal=plane())

    def near(self, achieved, desired):
        return np.linalg.norm(achieved - desired, axis=-1) < NEAR

    def compute_reward(self, achieved, desired, info):
        return self.near(achieved, desired) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cart, self.mark = self.np_random.uniform(-0.7, 0.7, (2, 2))
        return self.seen(), {}

    def step(self, action):
        self.steps += 1
        self.cart = (self.cart + 0.2 * action).clip(-1, 1)
        seen, info = self.seen(), self.info(action)
        return seen, float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)), False, False, info

    def info(self, action):
        return {"is_success": self.near(self.cart, self.mark)}

    def seen(self):
        return {"observation": self.cart.copy(), "achieved_goal": self.cart.copy(), "desired_goal": self.mark.copy()}


@registered
class Toll(Sound):
    """Part of the plane costs more. With `edge` at −2, all of it does."""

    def __init__(self, edge=0.0, tells=True):
        super().__init__()
        self.edge, self.tells = edge, tells

    def info(self, action):
        return (super().info(action) if self.tells else {}) | {
            "toll": self.cart[0] > self.edge,
            "fuel": action @ action,
        }

    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved, desired, info) - 2 * info["toll"] - 0.1 * info["fuel"]


@registered
class Windy(Sound):
    """Has further entries, of which `wind` and `camera` hold numbers of their own."""

    def __init__(self):
        super().__init__()
        more = {"wind": plane(1), "mark": plane(), "camera": plane(40, 40), "order": spaces.Text(5)}
        self.observation_space = spaces.Dict({**self.observation_space, **more})

    def seen(self):
        return super().seen() | {
            "wind": np.full(1, 0.25),
            "mark": self.mark,
            "camera": np.ones((40, 40)),
            "order": "go",
        }


@registered
class OneBuffer(Sound):
    BUFFERS = {key: np.zeros(2) for key in ("observation", "achieved_goal", "desired_goal")}
    INFO = {}

    def seen(self):
        for key, value in super().seen().items():
            self.BUFFERS[key][:] = value
        return self.BUFFERS

    def info(self, action):
        self.INFO.update(super().info(action), cart=self.BUFFERS["observation"])
        return self.INFO


@registered
class Stations(gymnasium.Env):
    """The goal is a station's number, counted from 3."""

    PLACES = np.array([0, 0, 0, 10, 20, 30, 40, 50])
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self):
        station = spaces.Discrete(5, start=3)
        self.observation_space = spaces.Dict(observation=station, achieved_goal=station, desired_goal=station)

    def compute_reward(self, achieved, desired, info):
        return (self.PLACES[achieved] == self.PLACES[desired]) - 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.to = self.np_random.integers(3, 8, 2)
        return {"observation": self.at, "achieved_goal": self.at, "desired_goal": self.to}, {}

    def step(self, action):
        self.at = min(max(self.at + action, 3), 7)
        seen = {"observation": self.at, "achieved_goal": self.at, "desired_goal": self.to}
        return seen, np.array([self.compute_reward(self.at, self.to, {})]), np.array([False]), False, {}


@registered
class Parks(Sound):
    def step(self, action):
        seen, reward, _, truncated, info = super().step(action)
        return seen, reward, reward == 0, truncated, info


@registered
class Licensed(Sound):
    open = 0

    def __init__(self, seats=1):
        if Licensed.open >= seats:
            raise OSError("no licence left")
        Licensed.open += 1
        super().__init__()
        self.closed = False

    def close(self):
        Licensed.open -= not self.closed
        self.closed = True


@registered
class OneBody(Sound):
    BODY = np.zeros(2)
    cart = property(lambda self: self.BODY, lambda self, place: np.copyto(self.BODY, place))

    def __init__(self, jitter=0.0):
        super().__init__()
        self.jitter, self.noise = jitter, np.random.default_rng(0)

    def step(self, action):
        return super().step(action + self.jitter * self.noise.standard_normal(2))


@registered
class Jittery(OneBody):
    cart = None


@registered
class IgnoresItsGoal(Sound):
    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved, self.mark, info)


@registered
class AsksTheSimulator(Sound):
    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved, desired, info) - 3 * (self.cart[1] > 0.8)


@registered
class Taxed(Sound):
    def step(self, action):
        seen, reward, *ends, _ = super().step(action)
        return seen, reward - 0.03, *ends, {}


@registered
def Halved():
    space = spaces.Dict({key: plane(bound=0.5) for key in Sound().observation_space})
    return wrappers.TransformObservation(Sound(), lambda seen: {key: seen[key] / 2 for key in seen}, space)


@registered
def Framed():
    return wrappers.FrameStackObservation(Sound(), 2)


@registered
def Praised():
    return wrappers.TransformReward(Taxed(), lambda reward: reward + 1.03)


@registered
class FourValues(Sound):
    def step(self, action):
        seen, reward, ended, _, info = super().step(action)
        return seen, reward, ended, info


@registered
class NoSeed(Sound):
    def reset(self):
        return super().reset()[0]


@registered
class EitherMark(Sound):
    def __init__(self):
        super().__init__()
        self.observation_space["achieved_goal"] = self.observation_space["desired_goal"] = plane(2, 2)

    def near(self, achieved, desired):
        return super().near(achieved, desired).any(-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mark = self.np_random.uniform(-0.7, 0.7, (2, 2))
        return self.seen(), {}

    def seen(self):
        return super().seen() | {"achieved_goal": np.stack([self.cart] * 2)}


class Breaks(Sound):
    """Does `what` from its nth step on. It has no time limit of its own."""

    def __init__(self, what="nothing", after=0):
        super().__init__()
        self.what, self.after = what, after

    def step(self, action):
        seen, reward, *rest = super().step(action)
        if self.steps > self.after and "MENDED" not in os.environ:
            if self.what == "exit":
                sys.exit(0)
            if self.what == "hang":
                Path("fault").touch()
                time.sleep(1000)
            reward = float(self.what) if self.what in ("nan", "-inf") else reward
        return seen, reward, *rest


gymnasium.register("CartBreaks-v0", Breaks)
