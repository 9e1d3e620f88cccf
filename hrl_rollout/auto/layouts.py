"""Whether walls change between episodes: where one episode ran into a wall, others pass straight through.

It only holds actions and watches the position, so it needs no model of the motion, and no knowledge of any sensor.
Lengths are in strides, or in tolerances where those are longer.
"""

from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

_ROUNDS, _ROUND_STEPS, _WALK_STEPS = 4, 1000, 250  # twice as many rounds while the answer is in doubt
_LONGEST_HOLD = 40  # steps
_PRESSED = 6  # steps for which a wall has to hold; noise or a slip seldom lasts as long
_LITTLE = 0.25  # of a move
_JUMP = 3.0  # a longer move is a teleporter's, and says nothing of what lies between
_GRAIN = 0.2  # between the points of a trail
_DEEP, _NARROW = 0.6, 1.3  # how far into a wall two trails have to go, and how close together
_FEWEST, _OFTEN = 6, 0.1  # bumps that others passed through, and their share; fixed walls give a few by chance


class ChangingWalls(NamedTuple):
    bumps: int
    """The places at which a wall stopped an episode."""
    passed: int
    """Those of them that other episodes passed through."""


class _Bump(NamedTuple):
    place: Array
    lost: Array
    """The part of a move that the wall took away. It points into the wall."""


def find_changing_walls(walk: Walk, task: Task, speed: float) -> ChangingWalls | None:
    """The task's goal is a position, which one step moves by `speed` tolerances."""
    roamers: list[_Roamer] = []
    for rounds in range(1, 2 * _ROUNDS + 1):
        steps = 0
        while steps < _ROUND_STEPS:
            roamers.append(_Roamer(task, speed, np.random.default_rng(len(roamers))))
            steps += len(walk(len(roamers), _WALK_STEPS, roamers[-1]))
        found = _compare(roamers)
        if found.passed >= max(_FEWEST, _OFTEN * found.bumps):
            return found
        if rounds >= _ROUNDS and found.passed < _FEWEST / 2:
            break
    return None


class _Roamer:
    """For one episode, it holds a random action at full strength until that runs into something, and then another."""

    def __init__(self, task: Task, speed: float, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng
        self._unit = max(speed, 1) * task.goal_space.tolerance
        self._least = _LITTLE * min(speed, 1)
        self._action, self._since = self._draw(), 0
        self.places: list[Array] = []
        self.bumps: list[_Bump] = []

    def __call__(self, rows: list[Array]) -> Any:
        self.places.append(self._task.goal_space.project(rows[-1]) / self._unit)
        if (held := len(self.places) - 1 - self._since) >= _PRESSED + 2:
            latest = np.array(self.places[-_PRESSED - 3 :])
            if bump := _bump(latest, self._least):
                self.bumps.append(bump)
            if bump or held >= _LONGEST_HOLD or np.linalg.norm(latest[-1] - latest[1]) < self._least:
                self._action, self._since = self._draw(), len(self.places) - 1
        return self._action

    def _draw(self) -> Any:
        actions = self._task.actions
        if actions.choices:
            return actions.sample(self._rng)
        push = self._rng.uniform(-1, 1, actions.size)
        return actions.from_unit(push / np.abs(push).max())


def _bump(places: Array, least: float) -> _Bump | None:
    """If these places under one action are a free move, one that may be cut short, and then no more headway."""
    free, _, hindered = np.diff(places[:4], axis=0)
    lost = free - hindered
    length = np.linalg.norm(lost)
    abrupt = max(least, np.linalg.norm(free) / 2) < length < _JUMP
    if abrupt and np.ptp(places[2:] @ lost) < _LITTLE * length**2:
        return _Bump(places[2], lost)
    return None


def _compare(roamers: list[_Roamer]) -> ChangingWalls:
    """Each spot counts once. Those at the edge of all that was visited do not, as outer walls seldom change."""
    trails = [_trail(np.array(roamer.places)) for roamer in roamers]
    visited, episodes = np.concatenate(trails), np.repeat(np.arange(len(trails)), [len(trail) for trail in trails])
    low, high = np.nanmin(visited, 0) - _GRAIN, np.nanmax(visited, 0) + _GRAIN
    passed: dict[tuple[float, ...], bool] = {}
    for episode, roamer in enumerate(roamers):
        others = visited[episodes != episode]
        for bump in roamer.bumps:
            spot, beyond = tuple(np.round(2 * bump.place)), bump.place + bump.lost / np.linalg.norm(bump.lost)
            if spot not in passed and ((low < beyond) & (beyond < high)).all():
                passed[spot] = _is_passed(bump, others)
    return ChangingWalls(len(passed), sum(passed.values()))


def _trail(places: Array) -> Array:
    """Points along a path, `_GRAIN` apart or less, with a row of NaN at each jump and at the end."""
    lengths = np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1)
    jumps, points = np.flatnonzero(lengths > _JUMP), []
    for part, along in zip(np.split(places, jumps), np.split(lengths.cumsum(), jumps), strict=True):
        marks = np.append(np.arange(along[0], along[-1], _GRAIN), along[-1])
        points += [np.column_stack([np.interp(marks, along, each) for each in part.T]), np.nan * part[:1]]
    return np.concatenate(points)


def _is_passed(bump: _Bump, trails: Array) -> bool:
    """Whether two trails cross the wall with the bump between them, close together all the way.

    On one side only, they may have gone round its end. If they part, they may have followed the faces of a corner.
    """
    sides = _crossings(bump, trails)
    lengths, apart = np.linalg.norm(sides, axis=-1), np.linalg.norm(sides[:, None] - sides, axis=-1)
    between = lengths[:, None] + lengths <= 1.05 * apart + 1e-6
    return bool((between & (apart < _NARROW)).all(-1).any())


def _crossings(bump: _Bump, trails: Array) -> Array:
    """(crossings, 2, position): how far aside each was, level with the bump and beyond the wall. All stay within 1."""
    reach = np.linalg.norm(bump.lost)  # the wall is no farther off than this, or the move would have been made
    offsets, inward, beyond = trails - bump.place, bump.lost / reach, reach + _DEEP
    depth = offsets @ inward
    level = np.flatnonzero((depth > -2.5 * _GRAIN) & (depth < beyond + 1.5 * _GRAIN))
    near = level[np.square(offsets[level]).sum(1) - depth[level] ** 2 < 1]
    visits = np.split(near, np.flatnonzero(np.diff(near) > 1) + 1)
    whole = [each for each in visits if (depth[each] < -_GRAIN).any() and (depth[each] > beyond).any()]
    ends = np.array([each[[np.abs(depth[each]).argmin(), depth[each].argmax()]] for each in whole], int).reshape(-1, 2)
    return np.asarray(offsets[ends] - depth[ends, None] * inward)
