"""Rewards and discounts of decisions that last for different times."""

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.replay.terms import Outcomes, Range, RewardTerm


class SemiMarkov(RewardTerm):
    """`gamma` discounts the longest attempt, and one that takes the share t of that is discounted by gamma^t.

    A reward for a goal is earned all through the attempt, so it is weighed by (1 − gamma^t) / (1 − gamma). Two short
    attempts are then worth what one of their joint length is. Without goals, a row's reward is a sum already.
    """

    def __init__(self, gamma: float, sparse: bool) -> None:
        self._gamma, self._sparse = np.float32(gamma), sparse

    def value_range(self, before: Range) -> Range:
        return before

    def reward(self, rows: Outcomes) -> Array:
        if not rows.space.size:
            return rows.reward
        arrived = rows.met & (rows.discount == 0) & self._sparse  # it was a miss until its last step
        weight = rows.time if self._gamma == 1 else (1 - self._gamma**rows.time) / (1 - self._gamma)
        return np.asarray(weight * (rows.reward - arrived))

    def discount(self, rows: Outcomes) -> Array:
        return np.asarray(rows.discount**rows.time, np.float32)
