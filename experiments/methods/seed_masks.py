"""Goal masks as their authors replay them (Eppe, Magg and Wermter, arXiv:1809.06146).

They store the goal that the policy saw, and no mask. So use this in place of `real`, with `full_goal_share: 1`.
Hindsight goals are then unmasked, and a transition has one goal, whose masked dimensions stay where the step began.
"""

import numpy as np

from hrl_rollout import Relabeller


class AsSeen(Relabeller):
    def goals(self, replay, rows, donors, rng):
        achieved = replay.goal_space.project(replay.get("obs", rows))
        return np.where(replay.get("mask", rows), replay.get("goal", rows), achieved)
