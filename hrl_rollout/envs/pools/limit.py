"""A time limit for environments that declare none, so that a run's budget holds."""

import numpy as np

from hrl_rollout.core.environment import Directive, Ending, Environment, Layer, Start, Step
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.simulator import TIME_LIMIT_ADVICE, Faults


class TimeLimited(Layer):
    def __init__(self, inner: Environment, limit: int) -> None:
        super().__init__(inner)
        self._limit = limit
        self._steps = np.zeros(inner.num_envs * len(inner.tasks), np.int64)
        self._faults = Faults()

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._steps[slots] = 0
        return self.inner.reset(slots, seeds)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        step = self.inner.step(slots, actions, directive)
        self._steps[slots] += np.maximum(step.steps, 1)  # of several agents, only the first is given the step
        cut = (self._steps[slots] >= self._limit) & (step.ending == Ending.NONE)
        if cut.any():
            cut_short = f"An episode did not end, so episodes are cut short at {self._limit:,} steps."
            self._faults.tell(f"{cut_short} {TIME_LIMIT_ADVICE}")
        return step._replace(ending=np.where(cut, Ending.TRUNCATED, step.ending))
