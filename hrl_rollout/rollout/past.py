"""`env.history`: a state ends with the latest decisions, newest first. Each is its change of the state, and its action.

Those that would lie before the episode's start are zeros. Pictures have no past.
"""

from collections.abc import Callable

import numpy as np

from hrl_rollout.core.environment import Directive, Routine, Start, Step
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array


def as_pushes(task: Task, actions: Array) -> Array:
    """Rows of actions in [−1, 1], or one-hot. Of a discrete part's scores, only which one won is kept."""
    space = task.actions
    if space.choices:
        return np.equal(actions[:, None], np.arange(space.choices)).astype(np.float32)
    unit = space.to_unit(actions)
    for part, own, _ in space.pieces:
        if part.choices:
            unit[:, own] = part.scores(part.chosen(actions[:, own]) + part.first)
    return unit


def past_after(task: Task, state: Array, pushes: Array, sensed: Array) -> Array:
    """The past of the next state, once `pushes` have led from `state` to what is `sensed`."""
    before, past = state[..., : task.sensed_size], state[..., task.sensed_size :]
    return np.concatenate([task.without_pictures(sensed - before), pushes, past], -1)[..., : past.shape[-1]]


class Past:
    """Adds it to what the simulators give the lowest worker, through which every level gets its states."""

    def __init__(self, task: Task, slots: int) -> None:
        self._task = task
        self._states = np.zeros((slots, task.state_size), np.float32)

    def begin(self, start: Start) -> Start:
        self._states[start.slots] = np.pad(start.state, [(0, 0), (0, self._task.state_size - self._task.sensed_size)])
        return start._replace(state=self._states[start.slots])

    def step(
        self, slots: Array, actions: Array, directive: Directive, perceived: Callable[[Step], Step]
    ) -> Routine[Step]:
        taken = actions.copy()  # a caller who acts otherwise writes that into it
        step = perceived((yield slots, taken, directive))
        past = past_after(self._task, self._states[slots], as_pushes(self._task, taken), step.state)
        self._states[slots] = np.concatenate([step.state, past], 1)
        return step._replace(state=self._states[slots])
