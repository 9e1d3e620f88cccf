"""Steering a position of the state at any point, by a model of what actions do, and round a wall if need be."""

from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.auto.body import Walk
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

Run = tuple[int, ...]
"""Neighbouring indices of the state, which is [observation, achieved_goal]."""

_STARTS, _PROBE_STEPS, _HELD = 12, 10, 2
_DITHER = 0.4  # of an action's range, so that every effect keeps showing
_MEMORY, _PRIOR = 0.93, 3.0  # the weight that a step keeps at the next, and how many steps the probes count as
_COAST = 4.0  # steps that a body with full inertia looks ahead
_PATIENCE = 4  # steps in which a pilot that is free, and has no inertia, gains at least one stride
CLEAR = 2.5  # tolerances from an object, within which that itself may be what is in the way


class Probes(NamedTuple):
    """Two random walks from each of some starts."""

    paths: list[Array]
    """Each of (steps + 1, state + goal). The two from one start follow each other."""
    pushes: Array
    """(steps, action), of all paths in turn, as are `before` and `after`."""
    before: Array
    after: Array
    spread: Array
    """(starts, state): how far apart the two walks came."""


def probe(walk: Walk, task: Task) -> Probes:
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
    return Probes(paths, np.array(pushes), before, after, np.array(spread))


def _push(actions: ActionSpace, action: Any) -> Array:
    """An action as the vector that its effect is fitted to."""
    return np.eye(actions.choices)[action] if actions.choices else actions.to_unit(action)


class Pilot:
    """Steers for one episode. It refits what actions do as it goes, as an arm's pose changes.

    The model is: move = push @ effect + inertia × the move before.
    """

    def __init__(self, actions: ActionSpace, probes: Probes, position: Run, tolerance: float, seed: int) -> None:
        self.position, self.tolerance, self.rng = list(position), tolerance, np.random.default_rng(seed)
        steps = [np.diff(path[:, position], axis=0, prepend=path[:1, position]) for path in probes.paths]
        earlier, moves = (np.concatenate([each[part] for each in steps]) for part in (slice(-1), slice(1, None)))
        terms = np.column_stack([np.kron(probes.pushes, np.eye(len(position))), earlier.ravel() / tolerance])
        self._inertia = float(np.linalg.lstsq(terms, moves.ravel() / tolerance, rcond=None)[0][-1].clip(0, 1))
        self._prior = np.column_stack([probes.pushes, moves - self._inertia * earlier])
        self._prior *= np.sqrt(_PRIOR / len(moves))
        self._actions = actions
        self._pushes: list[Array] = []
        self._stride = float(np.median(np.linalg.norm(moves, axis=1)))

    def stalled(self, gaps: list[float]) -> bool:
        """Whether these distances to one point have stopped falling. It has had time to turn round first."""
        steps = round(_PATIENCE + 1 / max(1 - self._inertia, 0.1))
        return len(gaps) >= 2 * steps and min(gaps[-steps:]) > min(gaps[-2 * steps : -steps]) - self._stride

    def steer(self, rows: list[Array], point: Array) -> Any:
        """The next action. `rows` are the episode's so far, and each but the first came of this pilot's action."""
        places = np.array([rows[0], *rows])[:, self.position]
        moves = np.diff(places, axis=0)
        action = self._toward(point - places[-1] - _COAST * self._inertia**2 * moves[-1], self._effect(moves))
        self._pushes.append(_push(self._actions, action))
        return action

    def _effect(self, moves: Array) -> Array:
        """(action, position), from the probes and, above all, from the latest steps."""
        size = self._prior.shape[1] - moves.shape[1]
        recent = np.column_stack([np.reshape(self._pushes, (-1, size)), moves[1:] - self._inertia * moves[:-1]])
        table = np.vstack([self._prior, recent * _MEMORY ** np.arange(len(recent))[::-1, None]])
        return np.asarray(np.linalg.lstsq(table[:, :size], table[:, size:], rcond=None)[0])

    def _toward(self, offset: Array, effect: Array) -> Any:
        actions, rng = self._actions, self.rng
        if actions.choices:
            return actions.sample(rng) if rng.random() < _DITHER else (effect @ offset).argmax()
        push = offset @ np.linalg.pinv(effect, 0.05)
        push = push / max(np.abs(push).max(), 1) + rng.uniform(-_DITHER, _DITHER, actions.size)
        return actions.from_unit(push.clip(-1, 1))


class Detours:
    """Where a pilot should head: for its target, and whenever it is stuck, far to one side and across from there."""

    def __init__(self, pilot: Pilot, span: float) -> None:
        """`span` is about how wide the room is."""
        self._pilot, self._span = pilot, span
        self._corners: list[Array] = []
        self._gaps: list[float] = []  # to the point that it now heads for
        self._side = pilot.rng.normal(size=len(pilot.position))
        self.stuck_at: float | None = None
        """How far from the target it first got stuck."""

    def point(self, here: Array, target: Array, thing: Array) -> Array:
        """`thing` is the object, and being stuck near that tells of no wall."""
        pilot, gaps = self._pilot, self._gaps
        gaps.append(float(np.linalg.norm([*self._corners, target][0] - here)))
        stalled = pilot.stalled(gaps)
        if self._corners and (stalled or gaps[-1] < pilot.tolerance):
            self._corners, self._gaps = self._corners[1:], []
        elif stalled and min(*gaps, float(np.linalg.norm(thing - here))) > CLEAR * pilot.tolerance:
            self.stuck_at = self.stuck_at or min(gaps)
            ahead = (target - here) / gaps[-1]
            self._side = ahead * (ahead @ self._side) - self._side  # the other side each time
            aside = self._side / np.linalg.norm(self._side) * self._span * pilot.rng.uniform(0.5, 1.5)
            self._corners, self._gaps = [here + aside - pilot.tolerance * ahead, target + aside], []
        return [*self._corners, target][0]
