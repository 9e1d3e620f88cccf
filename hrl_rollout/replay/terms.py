"""A row's reward, as a list of terms. Each starts from what those before it have left."""

from typing import NamedTuple

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Configurable, Named
from hrl_rollout.core.types import Array

Range = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)


class Outcomes(NamedTuple):
    """Rows under the goals that they were given. Each array has one entry per row."""

    space: GoalSpace
    collected: int
    """How many rows the level has stored so far."""
    state: Array
    action: Array
    next_state: Array
    goal: Array
    mask: Array
    met: Array
    failed: Array
    """The episode ended here, without success."""
    time: Array
    """The share of the level's longest step that the row took."""
    cost: Array
    """What `info` took off the task's reward, and budgeted costs at today's prices, per step of that longest step."""
    reward: Array
    discount: Array


class RewardTerm(Configurable):
    """Subclasses write `reward`. A term is not saved, so it keeps no state."""

    must_define = ("reward",)

    def reward(self, rows: Outcomes) -> Array:
        """`rows.reward`, with this term in it."""
        raise NotImplementedError

    def discount(self, rows: Outcomes) -> Array:
        return rows.discount

    def value_range(self, before: Range) -> Range:
        """What values can be with this term, given what they can be without it."""
        return UNBOUNDED


class NamedTerm(Named):
    base = RewardTerm
    built_in = {"distance": f"{__name__}:Distance"}


class Distance(RewardTerm):
    """HIRO's dense reward, in place of all before it: minus the distance that is left to the goal."""

    def reward(self, rows: Outcomes) -> Array:
        return np.asarray(-np.linalg.norm(rows.space.offset(rows.space.project(rows.next_state), rows.goal), axis=1))

    def value_range(self, before: Range) -> Range:
        return -np.inf, 0.0


class Costs(RewardTerm):
    """`unit` is what a cost of 1 takes off this level's reward. Unless any are `expected`, values keep their bounds."""

    def __init__(self, unit: float, expected: bool) -> None:
        self._unit, self._expected = unit, expected

    def value_range(self, before: Range) -> Range:
        return UNBOUNDED if self._expected else before

    def reward(self, rows: Outcomes) -> Array:
        return rows.reward - self._unit * rows.cost
