"""A child that is told when to be at its subgoal (HiTS; Gürtler et al., arXiv:2112.03100)."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.policies.actor_critic import ActorCriticPolicy


class TimedPolicy(ActorCriticPolicy):
    """Beside the usual inputs it sees the countdown, and the pace at which it would arrive on time."""

    usual_learner = "hits"
    timed = True

    def setup(self, rng: np.random.Generator) -> None:
        if self.horizon is None:
            raise UserError("A timed policy needs a parent, which sets its countdown, and a horizon as the longest.")
        self._longest = self.horizon
        super().setup(rng)

    def features(self, state: Array, goal: Array) -> Array:
        goal, left = goal[..., :-1], np.maximum(goal[..., -1:], 1)
        pace = self.goal_space.offset(self.goal_space.project(state), goal) / left
        return np.concatenate([super().features(state, goal), left / self._longest, pace], -1, dtype=np.float32)
