"""The rows of the table in `test_robot_features.py`. Under `mpiexec`, this file trains each of them."""

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from tiny_runs import Walk, finish, tiny

from hrl_rollout import Trainer
from hrl_rollout.core.runtime.packing import pack


class Row(NamedTuple):
    settings: dict[str, Any]
    """What turns the feature on in a tiny run, be it flat or a hierarchy. `env.id` is `tiny_runs:Walk-v0` otherwise."""
    single: str | None = None
    """The id that a user would drive the trained agent in, if not the run's own."""


class Geared(Walk):
    """Its actions have every kind of part. Nothing moves without the clutch, and keys add to the velocity."""

    def __init__(self):
        super().__init__()
        keys = spaces.MultiDiscrete([[3], [5]], np.int32, start=[[-1], [-2]])
        switches = spaces.Tuple([spaces.Discrete(2, start=4), spaces.MultiBinary(2)])
        self.action_space = spaces.Dict(velocity=self.action_space, switches=switches, keys=keys)

    def _advance(self, action):
        assert action in self.action_space
        clutch, brakes = action["switches"]
        super()._advance((0.5 * action["velocity"] + 0.25 * action["keys"].ravel()) * (clutch - 4) / (1 + brakes))


class Late(gymnasium.Wrapper):
    """Each action takes effect a step late."""

    def reset(self, **kwargs):
        self.action_space.seed(0)
        self.sent = self.action_space.sample()
        return self.env.reset(**kwargs)

    def step(self, action):
        due, self.sent = self.sent, action
        return self.env.step(due)


gymnasium.register("Clutched-v0", Geared, max_episode_steps=10)
gymnasium.register("LateClutched-v0", lambda: Late(Geared()), max_episode_steps=10)


def walks():
    return gymnasium.make_vec("Walk-v0", 3, "sync", disable_env_checker=True)


FEATURES = {
    "action parts": Row({"env.id": "robot_features:Clutched-v0"}),
    "history and wrappers": Row(
        {"env": {"id": "robot_features:Clutched-v0", "history": 2, "wrappers": ["robot_features:Late"]}},
        "LateClutched-v0",
    ),
    "budgets": Row({"env.id": "outlying:Outlying-v0", "budgets.cost": 1}),
    "vector": Row({"env": {"factory": "robot_features:walks", "id": None, "history": 1}}, "Walk-v0"),
    "cameras": Row({"env.id": "filmed:FilmedTwice-v0", "env.privileged": ["achieved_goal"], "env.history": 1}),
}


def config(feature, agent="hierarchy", **more):
    """Two iterations."""
    short = {"total_steps": 160, "obs_noise_coeff": 0, "workers": 1}
    return tiny(agent, short | FEATURES[feature].settings | more)


def users_env(feature):
    return gymnasium.make(FEATURES[feature].single or config(feature).env.id, disable_env_checker=True)


if __name__ == "__main__":
    from hrl_rollout.parallel.world import world

    for name in FEATURES:
        trainer = Trainer(config(name))
        first = pack(trainer.worker.get_weights())
        last = pack(finish(trainer).worker.get_weights())
        Path(f"{name}-{world().rank}").write_bytes(b"" if last == first else last)
