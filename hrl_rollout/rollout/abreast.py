"""A hierarchy over a vector environment, in which no copy can wait for the others to finish their subgoals."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Routine, Step
from hrl_rollout.core.types import Array


class Abreast:
    """Gives each slot a routine of its own, and moves them all on by one step of the simulators at a time."""

    def __init__(self, routine: Callable[[Array], Routine[Step]]) -> None:
        self._routine = routine
        self._paused: dict[int, tuple[Routine[Step], Any]] = {}  # each with its request

    def step(self, slots: Array) -> Routine[None]:
        """A slot whose routine has ended starts another."""
        for slot in slots.tolist():
            if slot not in self._paused:
                routine = self._routine(np.array([slot]))
                self._paused[slot] = routine, next(routine)
        routines, requests = zip(*map(self._paused.pop, slots.tolist()), strict=True)
        _, actions, directives = zip(*requests, strict=True)
        step = yield slots, np.concatenate(actions), Directive(np.concatenate([each.explore for each in directives]))
        for row, (slot, routine) in enumerate(zip(slots.tolist(), routines, strict=True)):
            with suppress(StopIteration):
                self._paused[slot] = routine, routine.send(_row_of(step, slice(row, row + 1)))

    def abandon(self) -> None:
        self._paused.clear()


def _row_of(step: Step, row: slice) -> Step:
    return Step._make(
        {name: fact[row] for name, fact in field.items()} if isinstance(field, dict) else field[row] for field in step
    )
