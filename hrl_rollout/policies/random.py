"""Uniform actions or subgoals."""

import numpy as np

from hrl_rollout.core.policy import Decision, Policy, Situation


class RandomPolicy(Policy):
    def act(self, situation: Situation) -> Decision:
        return Decision(np.array([self.action_space.sample(episode.rng) for episode in situation.episodes]))
