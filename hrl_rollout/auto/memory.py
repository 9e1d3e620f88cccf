"""How many past steps it takes to predict the next observation, as where commands lag or velocities are not measured.

The past also helps a model that is merely too simple. So the present gets a quadratic one, and the past only what that
misses on walks that it was not fitted to.
"""

from typing import NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.rollout.past import as_pushes

_STEPS, _WALK_STEPS, _FOLDS = 400, 25, 4
_DEEPEST, _MOST_ENTRIES = 8, 32
_CURVATURES = (0.0, 1e-3, 0.1)  # weights of the quadratic terms, of which each entry takes the best
_HELPS = 0.15  # of the changes' variance; tasks that show their whole state gain up to 0.12


class _Steps(NamedTuple):
    """Of random walks, standardised. Age 0 is the step itself, and age n the one n steps before."""

    states: Array
    """(steps, state)."""
    changes: Array
    """(steps, age, state)."""
    pushes: Array
    """(steps, age, action)."""
    folds: Array


def needed_past(walk: Walk, task: Task) -> int:
    """In simulator steps."""
    steps = _random_steps(walk, task)
    moving = np.flatnonzero((np.abs(steps.changes[:, 0]) > 1e-3).mean(0) > 0.5)  # rare contacts fit anything
    if not len(moving):
        return 0
    entries = moving[:: -(1 + len(moving) // _MOST_ENTRIES)]
    unexplained = _unexplained(steps, entries)
    least, gain = unexplained.min(), unexplained[0] - unexplained.min()
    if gain < _HELPS:
        return _lag(steps, entries)
    # Momentum explains most of a change, so the lag of a force shows only in what little that leaves.
    return int(np.argmax(unexplained <= least + min(0.2 * gain, 0.5 * least + 0.005)))


def _random_steps(walk: Walk, task: Task) -> _Steps:
    rng, walks = np.random.default_rng(0), list[tuple[Array, ...]]()
    while sum(len(each[0]) for each in walks) < _STEPS:
        taken = np.array([task.actions.sample(rng) for _ in range(_WALK_STEPS)])
        path = walk(len(walks), _WALK_STEPS, lambda rows, taken=taken: taken[len(rows) - 1])  # type: ignore[misc]
        changes = np.diff(path := task.without_pictures(path[:, : task.sensed_size]), axis=0)
        pushes, folds = as_pushes(task, taken[: len(changes)]), np.full(len(changes), len(walks) % _FOLDS)
        walks.append((path[:-1], _by_age(changes), _by_age(pushes), folds))
    states, changes, pushes, folds = map(np.concatenate, zip(*walks, strict=True))
    return _Steps(_scaled(states - states.mean(0)), _scaled(changes), _scaled(pushes), folds)


def _by_age(rows: Array) -> Array:
    return np.stack([np.pad(rows, [(age, 0), (0, 0)])[: len(rows)] for age in range(_DEEPEST + 1)], 1)


def _scaled(values: Array) -> Array:
    """One that never varies is 0."""
    spread = values.std(0, dtype=float)
    varies = spread > 1e-5 * np.abs(values).max(0)
    return np.asarray(np.divide(values, spread, np.zeros(values.shape), where=varies).clip(-4, 4))


def _unexplained(steps: _Steps, entries: Array) -> Array:
    """For each depth of the past from 0, the mean share of these entries' changes that it leaves unexplained."""
    count, ages, actions = steps.pushes.shape
    both = np.concatenate([steps.changes[..., entries], steps.pushes], 2).reshape(count, -1)
    tries = [_misses(steps, 0, both, each).reshape(count, ages, -1) for each in _CURVATURES]
    depth = min(_DEEPEST, count // 2 // (1 + actions))  # so that rows far outnumber terms
    terms, shares = 2 + (1 + actions) * np.arange(depth + 1), []
    for index, value in enumerate(steps.states.T[entries]):
        best = tries[np.argmin([np.square(each[:, 0, index]).sum() for each in tries])]
        missed, past = best[:, 0, index], best[:, 1 : depth + 1, [index, *range(-actions, 0)]].reshape(count, -1)
        basis = np.linalg.qr(np.column_stack([np.ones(count), value, past]))[0]  # its first n span the first n terms
        left = np.square(missed).sum() - np.cumsum(np.square(missed @ basis))[terms - 1]
        shares.append(np.minimum(left / (count - terms), 1))
    return np.asarray(np.mean(shares, 0))


def _lag(steps: _Steps, entries: Array) -> int:
    """The age of an action that predicts far better than the step's own, even if its effect is weak or turns."""
    changes = steps.changes[:, 0, entries]
    errors = [np.square(_misses(steps, age, changes, _CURVATURES[-1])).mean() for age in range(_DEEPEST + 1)]
    return int(np.argmin(errors)) if min(errors) < errors[0] / 2 else 0


def _misses(steps: _Steps, age: int, targets: Array, curvature: float) -> Array:
    """Of kernel ridge regression on the state and the action of this age, with each fold left out in turn."""
    linear = 1 + sum(part @ part.T / part.shape[1] for part in (steps.states, steps.pushes[:, age]))
    inverse = np.linalg.inv(linear + curvature * linear**2 + 0.01 * np.eye(len(targets)))
    misses = inverse @ targets
    for rows in (steps.folds == fold for fold in range(_FOLDS)):
        misses[rows] = np.linalg.solve(inverse[np.ix_(rows, rows)], misses[rows])
    return np.asarray(misses)
