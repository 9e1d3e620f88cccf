"""The entries of `info` that have a budget, as facts of each step."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from math import isfinite
from typing import Any

import numpy as np

from hrl_rollout.core.environment import SPENT, Directive, Environment, Layer, Start, Step
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array


class Metered(Layer):
    """Gives the fact `spent/KEY` for each of `keys`, summed over the steps of a repeated action."""

    def __init__(self, inner: Environment, keys: Collection[str]) -> None:
        super().__init__(inner)
        self._keys = keys

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        return self.inner.reset(slots, seeds)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        step = self.inner.step(slots, actions, directive)
        infos = [[*(info for _, info in passed), last] for passed, last in zip(step.passed, step.infos, strict=True)]
        sums = {key: [sum(spent_in(info, key) for info in row) for row in infos] for key in self._keys}
        return step._replace(facts=step.facts | {SPENT + key: np.array(each, np.float32) for key, each in sums.items()})


def spent_in(info: Mapping[str, Any], key: str) -> float:
    with suppress(KeyError, TypeError, ValueError):
        if isfinite(value := float(np.asarray(info[key]).item())):
            return value
    found = f"It is {info[key]!r:.80}" if key in info else f"A step's keys are {list(info)}"
    raise UserError(f"budgets.{key} needs one finite number in info['{key}'] at every step, if only 0. {found}.")
