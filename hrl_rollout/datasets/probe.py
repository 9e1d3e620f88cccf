"""Some steps of the environment itself, to hold a dataset against."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from hrl_rollout.core.environment import Directive, Environment
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.table import Table

EPISODE_STEPS = 20
_STEPS = 1200


class Probe(NamedTuple):
    """A row for each step. `before` and `after` are [observation, achieved_goal, desired_goal]."""

    before: Array
    actions: Array
    after: Array
    replayed: Array
    """Whether the action is the dataset's, and not random."""


def probe(env: Environment, task: Task, table: Table) -> Probe:
    """The starts of episodes, with random actions and with those of the dataset's episodes by turns."""
    return Probe(*map(np.concatenate, zip(*_steps(env, task, table), strict=True)))


def _steps(env: Environment, task: Task, table: Table) -> Iterator[Probe]:
    rng, slots, spent = np.random.default_rng(0), np.arange(env.num_envs), 0
    firsts = np.append(0, table.ends[:-1] + 1)
    for number in count():
        if number >= 2 and spent >= _STEPS:
            return
        start = env.reset(slots, (number * len(slots) + slots).tolist())
        before, replayed = np.hstack([start.state, start.goal]), np.full(len(slots), number % 2 == 1)
        episodes = rng.integers(len(firsts), size=len(slots))
        for t in range(EPISODE_STEPS):
            stored = table.actions[np.minimum(firsts[episodes] + t, table.ends[episodes] - 1)]
            actions = stored if number % 2 else np.array([task.actions.sample(rng) for _ in slots])
            step = env.step(slots, actions, Directive(np.zeros(len(slots), bool)))
            yield Probe(before, actions, after := np.hstack([step.state, step.goal]), replayed)
            before, spent = after, spent + len(slots)
            if step.ending.any():
                break
