"""Recognising a goal that is the tip of a jointed arm, which no one direction of steering suits in every pose."""

from itertools import combinations

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

_WALKS, _WIGGLES = 20, 4
_THERE_AND_BACK = np.array([[1], [-1], [-1], [1]])  # which gathers no speed, even where actions are torques
_EXPLAINED = 0.25  # arms have from 0.35 to 0.95, and points and cars below 0.15
_EXACT = 1e-3  # of all motion: a fit that misses less leaves nothing to explain


def is_jointed(walk: Walk, task: Task) -> bool:
    """Whether actions swing the achieved goal about fixed axes: that explains much of what a linear fit misses."""
    wiggles = [_wiggle(walk, task, seed) for seed in range(_WALKS)]
    places, pushes, before, moves = map(np.concatenate, zip(*wiggles, strict=True))
    size = task.goal_space.size
    straight = np.kron(np.column_stack([pushes, before, np.ones(len(moves))]), np.eye(size))  # (steps × goal, terms)
    swings = []
    for one, other in combinations(range(size), 2):
        tangent = np.zeros_like(places)
        tangent[:, one], tangent[:, other] = -places[:, other], places[:, one]
        swings.append(tangent.reshape(-1, 1) * pushes.repeat(size, axis=0))
    missed, left = (_misfit(terms, moves.ravel()) for terms in (straight, np.column_stack([straight, *swings])))
    return bool(missed - left > _EXPLAINED * (missed + _EXACT * np.square(moves).sum()))


def _wiggle(walk: Walk, task: Task, seed: int) -> tuple[Array, Array, Array, Array]:
    """For each step: where it began, its action beside the one before, the move before, and its own move."""
    actions, rng = task.actions, np.random.default_rng(seed)
    if actions.choices:
        taken = rng.integers(actions.choices, size=4 * _WIGGLES)
        pushes = np.eye(actions.choices)[taken]
    else:
        pushes = np.concatenate(rng.uniform(-1, 1, (_WIGGLES, 1, actions.size)) * _THERE_AND_BACK)
        taken = actions.from_unit(pushes)
    path = task.goal_space.project(walk(seed, len(taken), lambda rows: taken[len(rows) - 1]))
    moves = np.diff(path / task.goal_space.tolerance, axis=0)
    pushes = pushes[: len(moves)]
    return path[1:-1] / task.goal_space.tolerance, np.column_stack([pushes[1:], pushes[:-1]]), moves[:-1], moves[1:]


def _misfit(terms: Array, values: Array) -> float:
    return float(np.square(values - terms @ np.linalg.lstsq(terms, values, rcond=None)[0]).sum())
