"""A worker as its parent's environment."""

from copy import copy, deepcopy
from typing import Protocol

import numpy as np

from hrl_rollout.core.environment import Directive, Ending, Environment, Layer, Start, Step, StopTest
from hrl_rollout.core.types import Array


class Child(Protocol):
    """A worker, as far as its parent's environment needs it."""

    env: Environment

    def reset(self, slots: Array, seeds: list[int]) -> Start: ...

    def begin(self, slots: Array, goals: Array, explore: Array) -> None: ...

    def step(self, slots: Array, stop: StopTest | None = None) -> Step: ...


class SubgoalEnv(Layer):
    """An action is a goal for the child, and a step is the child's whole attempt at it."""

    def __init__(self, child: Child) -> None:
        self.child = child
        super().__init__(child.env)

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        return self.child.reset(slots, seeds)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        self.child.begin(slots, actions, directive.explore)
        first = self.child.step(slots, directive.stop)
        attempt = Step._make(map(copy, first))._replace(facts=deepcopy(first.facts))  # the child has recorded these
        # Lock-step over a shrinking set: slots whose attempt has ended wait for the others.
        while len(rows := np.flatnonzero(attempt.ending == Ending.NONE)):
            _extend(attempt, rows, self.child.step(slots[rows], directive.stop))
        return attempt


def _extend(attempt: Step, rows: Array, step: Step) -> None:
    """Rewards, steps and costs add up over an attempt. All else is as its last step left it."""
    attempt.reward[rows] += step.reward
    attempt.steps[rows] += step.steps
    if "cost" in step.facts:
        attempt.facts["cost"][rows] += step.facts["cost"]
    if not step.ending.any():
        return
    for name in ("state", "goal", "scored_goal", "success", "ending", "reached"):
        getattr(attempt, name)[rows] = getattr(step, name)
    for name in step.facts.keys() - {"cost"}:
        attempt.facts[name][rows] = step.facts[name]
    for row, raw, info in zip(rows.tolist(), step.raw, step.infos, strict=True):
        attempt.raw[row], attempt.infos[row] = raw, info
