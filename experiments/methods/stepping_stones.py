"""A curriculum that chooses goals: an achieved one that is rare, within reach, and on the side of the task's."""

import numpy as np

from hrl_rollout import GoalCurriculum


class SteppingStones(GoalCurriculum):
    class Options(GoalCurriculum.Options):
        rare_share: float = 0.1
        """The candidates come from this share of the achieved goals, the rarest."""
        own_share: float = 0.3
        """Episodes that keep the task's goal."""

    def choose_goals(self, states, task_goals, rng):
        rare = self.achieved[self.achieved_log_density.argsort()]
        rare = rare[: 1 + int(self.options.rare_share * len(rare))]
        candidates = rng.choice(rare, (len(states), 16))  # (episodes, 16, goal)
        way_left = np.linalg.norm(candidates - task_goals[:, None], axis=2) / self.goal_space.tolerance
        best = (self.values(states, candidates)[0] - way_left).argmax(1)
        own = rng.random((len(states), 1)) < self.options.own_share
        return np.where(own, task_goals, candidates[np.arange(len(states)), best])
