"""Recognising a walker in its observations: which way it faces, how fast it goes, and what throws it over."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

Walk = Callable[[int, int, Callable[[list[Array]], Any]], Array]
"""From a seed, a number of steps and a way to act, to the flat rows of an episode."""

_SCALES = (1.0, 0.7, 0.4, 0.2)
_WALKS, _STEPS = 3, 300
_UPRIGHT = 0.7  # the cosine of 45°


class Body(NamedTuple):
    orientation: int
    """Where its quaternion starts."""
    velocity: int | None
    """Where its velocity's x and y are."""
    steady: tuple[int, int]
    """The observations between a leading position and trailing entries that are nearly always 0."""
    action_scale: float
    """The largest share of its strength at which random actions kept it upright."""


def find_body(walk: Walk, task: Task) -> Body | None:
    """None unless the observation has a quaternion, w first, that starts upright."""
    if task.actions.choices or task.goal_space.size < 2:
        return None
    rng, at = np.random.default_rng(0), None
    for scale in _SCALES:

        def act(rows: list[Array], scale: float = scale) -> Array:
            return task.actions.from_unit(scale * rng.uniform(-1, 1, task.actions.size))

        paths = [walk(seed, _STEPS, act) for seed in range(_WALKS)]
        seen = np.concatenate(paths)[:, : task.observation_size]
        if (at := _quaternion(seen)) is None or _uprightness(seen, at).min() > _UPRIGHT:
            break
    if at is None:
        return None
    moves = np.concatenate([np.diff(task.goal_space.project(path)[:, :2], axis=0) for path in paths])
    after = np.concatenate([path[1:, : task.observation_size] for path in paths])
    position = task.goal_space.project(np.concatenate(paths))[:, :2]
    first = 2 * np.allclose(seen[:, :2], position) * (at >= 2)
    last = max(np.flatnonzero((seen != 0).mean(0) > 0.9).max() + 1, at + 4)
    return Body(at, _matching_pair(after, moves), (int(first), int(last)), scale)


def correlations(one: Array, other: Array) -> Array:
    """(rows, m) and (rows, n) to (m, n). A constant column has none."""
    one, other = ((each - each.mean(0)) / np.maximum(each.std(0), 1e-12) for each in (one, other))
    return np.asarray(one.T @ other / len(one))


def _quaternion(seen: Array) -> int | None:
    for at in range(seen.shape[1] - 3):
        window = seen[:, at : at + 4]
        unit = np.allclose(np.linalg.norm(window[1:], axis=1), 1, atol=0.15) and np.ptp(window, axis=0).all()
        if unit and np.median(abs(np.linalg.norm(window, axis=1) - 1)) < 1e-4 and _uprightness(seen, at)[0] > _UPRIGHT:
            return at
    return None


def _uprightness(seen: Array, at: int) -> Array:
    return np.asarray(1 - 2 * np.square(seen[:, at + 1 : at + 3]).sum(1))


def _matching_pair(seen: Array, moves: Array) -> int | None:
    """The two neighbouring observations that go with the moves in x and y."""
    correlation = correlations(seen, moves)
    fit = np.minimum(correlation[:-1, 0], correlation[1:, 1])
    return int(fit.argmax()) if fit.max() > 0.6 else None
