"""Whether an attempt that ended short of its subgoal was on its way there."""

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array

_STRAIGHTNESS = 0.5  # the share of the way travelled that must have brought the subgoal nearer


def made_headway(space: GoalSpace, states: Array, goal: Array, mask: Array) -> bool:
    """It came nearer by more than a tolerance, and by half of the way that it travelled.

    A parent may keep its subgoals ahead of the child, which then does all that is asked of it and never arrives.
    `states` are (steps + 1, state).
    """
    places = space.project(states)
    first, last = np.linalg.norm(space.offset(places[[0, -1]], goal) * mask, axis=1)
    if (gain := first - last) <= space.tolerance:
        return False
    travelled = np.linalg.norm(space.offset(places[:-1], places[1:]) * mask, axis=1).sum()
    return bool(gain >= _STRAIGHTNESS * travelled)
