"""Small datasets for `Walk-v0`, whose observation is its position."""

import numpy as np
from tiny_runs import tiny

from hrl_rollout.datasets.loading import load_dataset
from hrl_rollout.envs.pools.opening import as_pool


def walks(lengths=(9,) * 20, seed=0):
    """In OGBench's form, with so many steps in each episode."""
    rng = np.random.default_rng(seed)
    actions = [rng.uniform(-1, 1, (length + 1, 2)) for length in lengths]
    positions = [rng.uniform(-0.5, 0.5, 2) + 0.4 * (np.cumsum(own, 0) - own) for own in actions]
    terminals = np.concatenate([np.arange(length + 1) == length for length in lengths])
    columns = {"observations": positions, "actions": actions}
    return {name: np.concatenate(parts, dtype=np.float32) for name, parts in columns.items()} | {"terminals": terminals}


def saved(folder, arrays, name="walks.npz"):
    np.savez(folder / name, **arrays)
    return str(folder / name)


def loaded(path, config=None, **task_changes):
    return loaded_in((config or tiny()).env.make, path, **task_changes)


def loaded_in(make_env, path, **task_changes):
    env = as_pool([make_env() for _ in range(4)])
    return load_dataset(str(path), env.task.model_copy(update=task_changes), env)


def offline(path, agent="flat", overrides=()):
    """Three iterations of 10 updates."""
    settings = {"dataset": {"path": path, "updates": 30}, "total_steps": 0, "steps_per_iteration": 10}
    return tiny(agent, settings | dict(overrides))
