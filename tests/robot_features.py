"""The rows of the table in `test_robot_features.py`. Under `mpiexec`, this file trains each of them."""

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
from tiny_runs import finish, tiny

from hrl_rollout import Trainer
from hrl_rollout.core.packing import pack


class Row(NamedTuple):
    settings: dict[str, Any]
    """What turns the feature on in a tiny run, be it flat or a hierarchy. `env.id` is `tiny_runs:Walk-v0` otherwise."""
    single: str | None = None
    """The id that a user would drive the trained agent in, if not the run's own."""


FEATURES = {
    "none": Row({}),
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
