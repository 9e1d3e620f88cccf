"""Whether a wall lies between an effector and an object, or between that and its goal.

Getting stuck is not enough, since an arm also does so at the end of its reach. It must have been nearer at other
times, as after a detour.
"""

from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.auto.joints import is_jointed
from hrl_rollout.auto.pilot import CLEAR, Detours, Pilot, Probes, Run
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

_ERRANDS, _STEPS = 12, 160
_OFTEN = 0.25  # of errands
_NEARER = 2.0  # tolerances


class Walls(NamedTuple):
    share: float
    """Of the episodes, those in which the effector got stuck short of where it can go."""
    speed: float
    """How many tolerances one step moves the effector, when it is free."""


def find_walls(
    walk: Walk, task: Task, probes: Probes, effector: Run, objects: list[Run], tolerance: float
) -> Walls | None:
    space, errands, paths = task.goal_space, [], []
    for seed in range(_ERRANDS):
        target = objects[seed % len(objects)]
        goal = tuple(task.state_size + space.dims.index(dim) for dim in target)
        pilot = Pilot(task.actions, probes, effector, tolerance, seed)
        errands.append(_Errand(pilot, target, goal, span(probes, effector, target)))
        paths.append(walk(seed, _STEPS, errands[-1])[:, effector])
    visited = np.concatenate([probes.after[:, effector], *paths])
    if (share := float(np.mean([errand.was_walled_off(visited) for errand in errands]))) < _OFTEN:
        return None
    tip = space.only([space.dims.index(dim) for dim in objects[0]]).model_dump() | {"dims": effector}
    if is_jointed(walk, task.model_copy(update={"goal_space": GoalSpace.parse(tip)})):
        return None
    strides = np.concatenate([np.linalg.norm(np.diff(path, axis=0), axis=1) for path in paths])
    return Walls(share, float(np.quantile(strides, 0.75)) / tolerance)


def span(probes: Probes, *positions: Run) -> float:
    """The diagonal of the box in which these positions were seen."""
    return float(np.linalg.norm(np.ptp(np.concatenate([probes.after[:, each] for each in positions]), axis=0)))


class _Errand:
    """Steers the effector to an object and on to its goal, until a detour has paid. Both are columns of a row."""

    def __init__(self, pilot: Pilot, thing: Run, goal: Run, room: float) -> None:
        self._pilot, self._thing = pilot, list(thing)
        self._legs = [(list(place), Detours(pilot, room)) for place in (thing, goal)]
        self._stuck: tuple[Array, float] | None = None  # at which target, and how far from it

    def was_walled_off(self, visited: Array) -> bool:
        """Whether it got stuck, though one of these (rows, position) is clearly nearer to its target."""
        if self._stuck is None:
            return False
        target, gap = self._stuck
        return bool(np.linalg.norm(visited - target, axis=1).min() < gap - _NEARER * self._pilot.tolerance)

    def __call__(self, rows: list[Array]) -> Any:
        place, detours = self._legs[0]
        here, target = rows[-1][self._pilot.position], rows[0][place]
        point = detours.point(here, target, rows[-1][self._thing])
        if detours.stuck_at:
            self._stuck = target, detours.stuck_at
        if np.linalg.norm(target - here) < CLEAR * self._pilot.tolerance:
            del self._legs[0]
        return self._pilot.steer(rows, point) if self._legs and not self.was_walled_off(here[None]) else None
