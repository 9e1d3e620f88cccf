"""Random episodes, kept as the environment gave them, for the checker to look at."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS, Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.making import GymEnv

MAX_STEPS = 10_000  # per episode
_EPISODES, _FEWEST, _ENOUGH_STEPS = 20, 4, 3000


class Trial(NamedTuple):
    """One episode. `observations` has one entry more than `rewards` and `infos`."""

    observations: list[dict[str, Any]]
    rewards: list[float]
    infos: list[dict[str, Any]]
    recomputed: list[float]
    """`compute_reward` of each step, called straight after it."""
    ended: bool
    overwritten: set[str]
    """The entries of an observation that a later step wrote into."""

    def goals(self, key: str) -> Array:
        """(steps + 1, goal size)."""
        return np.array([np.ravel(raw[key]) for raw in self.observations], float)


def run_trials(env: GymEnv, task: Task) -> list[Trial]:
    """Episodes with the seeds 0, 1, ...; fewer where they are long."""
    trials: list[Trial] = []
    for seed in count():
        trials.append(run_trial(env, task, seed))
        enough = len(trials) >= _FEWEST and sum(len(trial.rewards) for trial in trials) >= _ENOUGH_STEPS
        if enough or len(trials) == _EPISODES or not trials[-1].ended:
            break
    return trials


def run_trial(env: GymEnv, task: Task, seed: int, steps: int | None = None) -> Trial:
    rng, compute_reward = np.random.default_rng(seed), env.get_wrapper_attr("compute_reward")
    raw = env.reset(seed=seed)[0]
    trial = Trial([_copy(raw, env)], [], [], [], False, set())
    for _ in range(steps or max(MAX_STEPS, task.episode_steps or 0)):
        held, before = dict(raw), trial.observations[-1]
        raw, reward, terminated, truncated, info = env.step(task.actions.for_simulator(task.actions.sample(rng)))
        trial.overwritten.update(key for key in GOAL_KEYS if not same(held[key], before[key]))
        trial.observations.append(now := _copy(raw, env))
        trial.rewards.append(float(reward))
        trial.infos.append(dict(info))
        # The goal from before the step: a task that goes on may draw a new one on arrival.
        trial.recomputed.append(np.asarray(compute_reward(now["achieved_goal"], before["desired_goal"], info)).item())
        if terminated or truncated:
            return trial._replace(ended=True)
    return trial


def leaves(raw: Any) -> list[Any]:
    """The arrays in a nested observation, or the simple spaces in a nested space."""
    if isinstance(raw, Mapping):
        return [leaf for key in sorted(raw) for leaf in leaves(raw[key])]
    if isinstance(raw := getattr(raw, "spaces", raw), tuple):
        return [leaf for part in raw for leaf in leaves(part)]
    return [raw]


def same(one: Any, other: Any) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(leaves(one), leaves(other), strict=True))


def _copy(raw: Any, env: Any) -> dict[str, Any]:
    """Refuses an observation that no further check could make sense of."""
    for key in GOAL_KEYS:
        if not isinstance(raw, Mapping) or key not in raw:
            raise UserError(f"An observation has no entry '{key}'. Return a dict of {', '.join(GOAL_KEYS)}.")
        shapes = [np.shape(leaf) for leaf in leaves(raw[key])]
        if shapes != (declared := [space.shape for space in leaves(env.observation_space[key])]):
            given, wanted = (" and ".join(map(str, each)) for each in (shapes, declared))
            raise UserError(f"'{key}' has the shape {given}, but its space has {wanted}. Make them equal.")
        if not all(np.isfinite(leaf).all() for leaf in leaves(raw[key])):
            raise UserError(f"'{key}' holds NaN or infinity under random actions, which would end a run.")
    return deepcopy(dict(raw))
