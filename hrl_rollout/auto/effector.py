"""Finding a goal's objects, and the effector that moves them, from observations and actions alone.

An object is a position that actions seldom reach. The effector is the position that moves it when steered there.
Lengths are in the object's tolerances, so that units do not matter.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.measuring import UNLIMITED

Run = tuple[int, ...]
"""Neighbouring indices of the state, which is [observation, achieved_goal]."""

_STARTS, _PROBE_STEPS, _HELD = 12, 10, 2
_UNFELT = 1e-3  # of how far a column moves at most, or of a goal's tolerance
_UNTOUCHED = 1 / 3  # the least share of starts in which two random walks leave an object alike
_TRIES, _TRY_STEPS, _BUDGET = 6, 80, 2700
_CONTACTS = 2  # that confirm a candidate
_STIRRED = 0.1  # tolerances that an object has to move
_NEAR = 0.6  # of the gap at the start
_DITHER = 0.4  # of an action's range, so that every effect keeps showing
_MEMORY, _PRIOR = 0.93, 3.0  # the weight that a step keeps at the next, and how many steps the probes count as
_COAST = 4.0  # steps that a body with full inertia looks ahead


class Manipulation(NamedTuple):
    objects: tuple[Run, ...] = ()
    """Each object's position within the achieved goal."""
    effector: Run | None = None
    """As wide as an object: `state[effector] - state[object]` is the gap between the two."""


class _Probes(NamedTuple):
    """Two random walks from each of some starts."""

    paths: list[Array]
    """Each of (steps + 1, state + goal). The two from one start follow each other."""
    pushes: Array
    """(steps, action), of all paths in turn, as are `before` and `after`."""
    before: Array
    after: Array
    spread: Array
    """(starts, state): how far apart the two walks came."""


def find_manipulation(walk: Walk, task: Task, named: Run | None = None) -> Manipulation:
    """It takes 240 steps where the goal has no object, and at most about 3,000 otherwise."""
    probes = _probe(walk, task)
    objects = tuple(_objects(task, probes))
    return Manipulation(objects, (named or _effector(walk, task, probes, objects)) if objects else None)


def _probe(walk: Walk, task: Task) -> _Probes:
    actions, rng = task.actions, np.random.default_rng(0)
    paths, pushes = [], []
    for seed, _ in np.ndindex(_STARTS, 2):
        taken = np.repeat([actions.sample(rng) for _ in range(_PROBE_STEPS // _HELD)], _HELD, axis=0)
        paths.append(walk(seed, _PROBE_STEPS, lambda rows, taken=taken: taken[len(rows) - 1]))  # type: ignore[misc]
        pushes += [_push(actions, action) for action in taken[: len(paths[-1]) - 1]]
    states = [path[:, : task.state_size] for path in paths]
    before, after = (np.concatenate([path[part] for path in states]) for part in (slice(-1), slice(1, None)))
    pairs = zip(states[::2], states[1::2], strict=True)
    spread = [np.abs(one[: len(other)] - other[: len(one)]).max(0) for one, other in pairs]
    return _Probes(paths, np.array(pushes), before, after, np.array(spread))


def _push(actions: ActionSpace, action: Any) -> Array:
    """An action as the vector that its effect is fitted to."""
    return np.eye(actions.choices)[action] if actions.choices else actions.to_unit(action)


def _objects(task: Task, probes: _Probes) -> Iterator[Run]:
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


def _effector(walk: Walk, task: Task, probes: _Probes, objects: tuple[Run, ...]) -> Run | None:
    """The first candidate that is near an object, twice, as that starts to move."""
    space, spent = task.goal_space, 0
    tolerance = next(group.tolerance for group in space.groups if space.dims.index(objects[0][0]) in group.dims)
    alike = [run for run in objects if len(run) == len(objects[0])]
    for candidate, targets in _candidates(task, probes, alike):
        contacts = 0
        for seed in range(_TRIES):
            if spent >= _BUDGET:
                return None
            target = targets[seed % len(targets)]
            pilot = _Pilot(task.actions, probes, candidate, target, tolerance, seed)
            path = walk(seed, _TRY_STEPS, pilot)
            spent += len(path) - 1
            gaps = np.linalg.norm(path[:, candidate] - path[:, target], axis=1)
            contacts += pilot.stirred(path) and gaps[-2:].min() < max(_NEAR * gaps[0], tolerance)
            if contacts == _CONTACTS:
                return candidate[: len(objects[0])]
            if seed and not contacts and gaps.min() > _NEAR * gaps[0]:
                break
    return None


def _candidates(task: Task, probes: _Probes, objects: list[Run]) -> Iterator[tuple[Run, list[Run]]]:
    """Runs of driven positions, the nearest to the objects first, each with where to steer it."""
    driven = _driven_positions(probes)
    with_heights = [run for each in objects if (run := _with_height(task, probes, each))]
    for targets in filter(None, (with_heights, objects)):
        width = len(targets[0])
        runs = [tuple(range(first, first + width)) for first in range(task.state_size - width + 1)]
        runs = [run for run in runs if driven[list(run)].all()]
        gaps = [np.linalg.norm(probes.before[:, run] - probes.before[:, targets[0]], axis=1).mean() for run in runs]
        yield from ((runs[index], targets) for index in np.argsort(gaps, stable=True))


def _felt(probes: _Probes) -> Array:
    """(state,): whether actions nearly always change a column."""
    return np.asarray((probes.spread > _UNFELT * probes.spread.max(0)).mean(0) > 1 - _UNTOUCHED)


def _driven_positions(probes: _Probes) -> Array:
    """(state,): what actions change, but for velocities and for copies of an earlier frame."""
    before, after = probes.before, probes.after
    levels, moves = ((each - each.mean(0)) / np.maximum(each.std(0), 1e-30) for each in (after, after - before))
    is_velocity = np.abs(levels.T @ moves).max(1) > 0.9 * len(moves)
    is_stale = [(before == column[:, None]).all(0).any() for column in after.T]
    return np.asarray(_felt(probes) & ~is_velocity & ~np.array(is_stale))


def _with_height(task: Task, probes: _Probes, position: Run) -> Run | None:
    """Where the observation repeats an x and y with a third coordinate, which the effector must come down to."""
    seen = probes.after
    for first in range(task.observation_size - 2) if len(position) == 2 else ():
        if np.allclose(seen[:, first : first + 2], seen[:, position], atol=0) and not _felt(probes)[first + 2]:
            return first, first + 1, first + 2
    return None


class _Pilot:
    """Steers a candidate at an object until that moves. It refits what actions do as it goes, as an arm's pose changes.

    The model is: move = push @ effect + inertia × the move before.
    """

    def __init__(
        self, actions: ActionSpace, probes: _Probes, candidate: Run, target: Run, tolerance: float, seed: int
    ) -> None:
        self._actions, self._candidate, self._target, self._tolerance = actions, list(candidate), target, tolerance
        self._rng, self._settling = np.random.default_rng(seed), probes.paths[2 * seed][:, target]
        steps = [np.diff(path[:, candidate], axis=0, prepend=path[:1, candidate]) for path in probes.paths]
        earlier, moves = (np.concatenate([each[part] for each in steps]) for part in (slice(-1), slice(1, None)))
        terms = np.column_stack([np.kron(probes.pushes, np.eye(len(candidate))), earlier.ravel() / tolerance])
        self._inertia = float(np.linalg.lstsq(terms, moves.ravel() / tolerance, rcond=None)[0][-1].clip(0, 1))
        self._prior = np.column_stack([probes.pushes, moves - self._inertia * earlier])
        self._prior *= np.sqrt(_PRIOR / len(moves))
        self._pushes: list[Array] = []
        self._aim = np.zeros(len(candidate))

    def stirred(self, rows: Any) -> bool:
        """Whether the object has left the path on which it settles by itself."""
        alone = self._settling[min(len(rows), len(self._settling)) - 1]
        return bool(np.linalg.norm(rows[-1][list(self._target)] - alone) > _STIRRED * self._tolerance)

    def __call__(self, rows: list[Array]) -> Any:
        if self.stirred(rows):
            return None
        places = np.array([rows[0], *rows])[:, self._candidate]
        moves = np.diff(places, axis=0)
        offset = rows[-1][list(self._target)] + self._aim - places[-1] - _COAST * self._inertia**2 * moves[-1]
        if len(rows) % 5 == 0:  # open fingers may straddle the object
            self._aim = self._rng.normal(0, self._tolerance, len(offset))
        action = self._toward(offset, self._effect(moves))
        self._pushes.append(_push(self._actions, action))
        return action

    def _effect(self, moves: Array) -> Array:
        """(action, position), from the probes and, above all, from the latest steps."""
        size = self._prior.shape[1] - moves.shape[1]
        recent = np.column_stack([np.reshape(self._pushes, (-1, size)), moves[1:] - self._inertia * moves[:-1]])
        table = np.vstack([self._prior, recent * _MEMORY ** np.arange(len(recent))[::-1, None]])
        return np.asarray(np.linalg.lstsq(table[:, :size], table[:, size:], rcond=None)[0])

    def _toward(self, offset: Array, effect: Array) -> Any:
        actions, rng = self._actions, self._rng
        if actions.choices:
            return actions.sample(rng) if rng.random() < _DITHER else (effect @ offset).argmax()
        push = offset @ np.linalg.pinv(effect, 0.05)
        push = push / max(np.abs(push).max(), 1) + rng.uniform(-_DITHER, _DITHER, actions.size)
        return actions.from_unit(push.clip(-1, 1))
