"""Finding a goal's objects, and the effector that moves them, from observations and actions alone.

An object is a position that actions seldom reach. The effector is the position that moves it when steered there.
Lengths are in the object's tolerances, so that units do not matter.
"""

from collections.abc import Iterator
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk, correlations
from hrl_rollout.auto.pilot import Detours, Pilot, Probes, Run, probe
from hrl_rollout.auto.walls import Walls, find_walls, span
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.measuring import UNLIMITED

_UNFELT = 1e-3  # of how far a column moves at most, or of a goal's tolerance
_UNTOUCHED = 1 / 3  # the least share of starts in which two random walks leave an object alike
_TRIES, _TRY_STEPS, _BUDGET = 6, 80, 2700
_CONTACTS = 2  # that confirm a candidate
_STIRRED = 0.1  # tolerances that an object has to move
_AGAINST = -0.6  # the correlation with the effector's moves, of what is measured from the effector
_NEAR = 0.6  # of the gap at the start


class Manipulation(NamedTuple):
    objects: tuple[Run, ...] = ()
    """Each object's position within the achieved goal."""
    effector: Run | None = None
    """As wide as an object: `state[effector] - state[object]` is the gap between the two."""
    walls: Walls | None = None
    """None unless the effector had to go round something."""
    stride: float = 0.0
    """How far one step moves the effector, when it tries."""
    own: tuple[int, ...] = ()
    """The observations that describe the effector alone."""
    touch: float | None = None
    """The smallest gap at which it moved the first object."""


def find_manipulation(walk: Walk, task: Task, named: Run | None = None) -> Manipulation:
    """It takes 240 steps where the goal has no object, and at most about 5,000 otherwise."""
    probes = probe(walk, task)
    objects = tuple(_objects(task, probes))
    if not objects:
        return Manipulation()
    space, alike = task.goal_space, [run for run in objects if len(run) == len(objects[0])]
    tolerance = space.only([space.dims.index(objects[0][0])]).tolerance
    effector = named or _effector(walk, task, probes, alike, tolerance)
    if not effector or len(effector) != len(objects[0]) or max(effector) >= task.state_size:  # as a user's may be
        return Manipulation(objects, effector)
    walls = find_walls(walk, task, probes, effector, alike, tolerance)
    strides = np.linalg.norm((probes.after - probes.before)[:, effector], axis=1)
    stride = float(np.quantile(strides, 0.75)) / tolerance
    touch = min(_touches(walk, task, probes, effector, objects[0], tolerance), default=None)
    return Manipulation(objects, effector, walls, stride, _own(task, probes, effector), touch)


def _objects(task: Task, probes: Probes) -> Iterator[Run]:
    """Passive dimensions that are judged together, or one by one within the same tolerance, in threes or else twos."""
    space = task.goal_space
    groups = {dim: group for group in space.groups for dim in group.dims}

    def kind(dim: int) -> object:
        group, column = groups[dim], space.dims[dim]
        passive = (probes.spread[:, column] <= _UNFELT * group.tolerance).mean() >= _UNTOUCHED
        is_length = group.metric == "euclidean" and group.tolerance < UNLIMITED
        return (group if len(group.dims) > 1 else group.tolerance) if passive and is_length else None

    for key, dims in groupby(range(space.size), kind):
        run = tuple(space.dims[dim] for dim in dims)
        width = next((width for width in (3, 2) if len(run) % width == 0), None)
        if key is not None and width:
            runs = (run[first : first + width] for first in range(0, len(run), width))
            yield from (run for run in runs if _is_position(probes.after[:, run]))


def is_heading(values: Array) -> bool:
    """Whether (rows, dimensions) are a direction, such as the cosine and sine of a car's heading."""
    return values.shape[1] < 4 and np.allclose(np.linalg.norm(values, axis=1), 1, atol=1e-4)


def _is_position(values: Array) -> bool:
    return not (np.isin(values, (0, 1)).all() or is_heading(values))


def _effector(walk: Walk, task: Task, probes: Probes, objects: list[Run], tolerance: float) -> Run | None:
    """The first candidate that is near an object, twice, as that starts to move. If none is, they try detours."""
    spent = 0
    for round_walls, (candidate, targets) in product((False, True), _candidates(task, probes, objects)):
        contacts = 0
        for seed in range(_TRIES):
            if spent >= _BUDGET:
                return None
            target = targets[seed % len(targets)]
            pilot = Pilot(task.actions, probes, candidate, tolerance, seed)
            detours = Detours(pilot, span(probes, candidate, target)) if round_walls else None
            approach = _Approach(pilot, probes.paths[2 * seed], target, detours)
            path = walk(seed, _TRY_STEPS * (1 + round_walls), approach)
            spent += len(path) - 1
            gaps = np.linalg.norm(path[:, candidate] - path[:, target], axis=1)
            contacts += approach.stirred(path) and gaps[-2:].min() < max(_NEAR * gaps[0], tolerance)
            if contacts == _CONTACTS:
                return candidate[: len(objects[0])]
            if seed and not (contacts or round_walls) and gaps.min() > _NEAR * gaps[0]:
                break
    return None


def _touches(walk: Walk, task: Task, probes: Probes, effector: Run, target: Run, tolerance: float) -> Iterator[float]:
    """The gap as the object starts to move, in each try in which it does."""
    for seed in range(_TRIES):
        pilot = Pilot(task.actions, probes, effector, tolerance, seed)
        approach = _Approach(pilot, probes.paths[2 * seed], target, None)
        if approach.stirred(path := walk(seed, _TRY_STEPS, approach)):
            yield float(np.linalg.norm(path[-2:, effector] - path[-2:, target], axis=1).min()) / tolerance


def _candidates(task: Task, probes: Probes, objects: list[Run]) -> Iterator[tuple[Run, list[Run]]]:
    """Runs of driven positions, the nearest to the objects first, each with where to steer it."""
    driven = _driven_positions(probes)
    with_heights = [run for each in objects if (run := _with_height(task, probes, each))]
    for targets in filter(None, (with_heights, objects)):
        width = len(targets[0])
        runs = [tuple(range(first, first + width)) for first in range(task.state_size - width + 1)]
        runs = [run for run in runs if driven[list(run)].all()]
        gaps = [np.linalg.norm(probes.before[:, run] - probes.before[:, targets[0]], axis=1).mean() for run in runs]
        yield from ((runs[index], targets) for index in np.argsort(gaps, stable=True))


def _felt(probes: Probes) -> Array:
    """(state,): whether actions nearly always change a column."""
    return np.asarray((probes.spread > _UNFELT * probes.spread.max(0)).mean(0) > 1 - _UNTOUCHED)


def _own(task: Task, probes: Probes, effector: Run) -> tuple[int, ...]:
    """Observations that actions nearly always change, but for objects' positions and velocities seen from it."""
    moves = probes.after - probes.before
    alike = np.hstack([correlations(each, moves[:, effector]) for each in (probes.after, moves)])
    return tuple(np.flatnonzero((_felt(probes) & (alike.min(1) > _AGAINST))[: task.vector_size]).tolist())


def _driven_positions(probes: Probes) -> Array:
    """(state,): what actions change, but for velocities and for copies of an earlier frame."""
    before, after = probes.before, probes.after
    levels, moves = ((each - each.mean(0)) / np.maximum(each.std(0), 1e-30) for each in (after, after - before))
    is_velocity = np.abs(levels.T @ moves).max(1) > 0.9 * len(moves)
    is_stale = [(before == column[:, None]).all(0).any() for column in after.T]
    return np.asarray(_felt(probes) & ~is_velocity & ~np.array(is_stale))


def _with_height(task: Task, probes: Probes, position: Run) -> Run | None:
    """Where the observation repeats an x and y with a third coordinate, which the effector must come down to."""
    seen = probes.after
    for first in range(task.observation_size - 2) if len(position) == 2 else ():
        if np.allclose(seen[:, first : first + 2], seen[:, position], atol=0) and not _felt(probes)[first + 2]:
            return first, first + 1, first + 2
    return None


class _Approach:
    """Steers a candidate at an object until that moves."""

    def __init__(self, pilot: Pilot, settling: Array, target: Run, detours: Detours | None) -> None:
        self._pilot, self._settling, self._target, self._detours = pilot, settling, list(target), detours
        self._aim = np.zeros(len(target))

    def stirred(self, rows: Any) -> bool:
        """Whether the object has left the path on which it settles by itself."""
        alone = self._settling[min(len(rows), len(self._settling)) - 1]
        return bool(np.linalg.norm((rows[-1] - alone)[self._target]) > _STIRRED * self._pilot.tolerance)

    def __call__(self, rows: list[Array]) -> Any:
        if self.stirred(rows):
            return None
        pilot, point = self._pilot, rows[-1][self._target]
        point = (self._detours.point(rows[-1][pilot.position], point, point) if self._detours else point) + self._aim
        if len(rows) % 5 == 0:  # open fingers may straddle the object
            self._aim = pilot.rng.normal(0, pilot.tolerance, len(point))
        return pilot.steer(rows, point)
