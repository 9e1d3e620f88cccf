"""The mask study's rival: what the gap's mask teaches, given as a reward."""

import numpy as np

from hrl_rollout import RewardTerm
from hrl_rollout.core.types import Array
from hrl_rollout.replay.terms import Outcomes, Range


class GapBonus(RewardTerm):
    """A miss earns up to `bonus` back, the nearer the effector is to the object."""

    class Options(RewardTerm.Options):
        bonus: float = 0.5
        """Under 1, so that a miss is always worse than the goal."""
        reach: float = 2.0
        """The gap, in tolerances, at which a quarter of the bonus is left."""

    def reward(self, rows: Outcomes) -> Array:
        space = rows.space
        gap = np.linalg.norm(space.project(rows.next_state)[:, ~space.task_mask], axis=1) / space.tolerance
        return rows.reward + ~rows.met * self.options.bonus * (1 - np.tanh(gap / self.options.reach))

    def value_range(self, before: Range) -> Range:
        return before
