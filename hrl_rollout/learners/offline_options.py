"""The options of the learners that are made for datasets. Reading them does not load TensorFlow."""

from pydantic import Field

from hrl_rollout.core.learner import LearnerOptions
from hrl_rollout.core.settings import Count, NonNegative, Real, Share


class GcbcOptions(LearnerOptions):
    """It has none."""


class GciqlOptions(LearnerOptions):
    expectile: Real = Field(default=0.9, gt=0, lt=1)
    """Which expectile of Q the state's value fits."""
    alpha: NonNegative = 0.3
    """Weight of the dataset's actions against Q in the actor's loss."""


class _Weighted(LearnerOptions):
    alpha: NonNegative = 3.0
    """How sharply the actor prefers rows with a higher advantage."""
    subgoal_steps: Count = Field(default=25, le=10**6)
    """How many of this level's rows ahead the subgoal lies."""


class HiqlOptions(_Weighted):
    expectile: Real = Field(default=0.7, gt=0, lt=1)
    """Which expectile of its targets the value fits."""


class HiqlParentOptions(_Weighted):
    random_goals: Share = 0.0
    """The share of goals that are any state, and not a later one of the episode. Use 0.5 where episodes are short."""
