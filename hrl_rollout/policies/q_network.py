"""Greedy choice among discrete actions."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Decision, Situation
from hrl_rollout.core.types import Array
from hrl_rollout.policies.network_policy import NetworkPolicy


class QNetworkPolicy(NetworkPolicy):
    usual_learner = "dqn"

    def setup(self, rng: np.random.Generator) -> None:
        if not self.action_space.choices:
            raise UserError("The q-network policy needs discrete actions, in one part. Use policy actor-critic here.")
        super().setup(rng)
        self._choices = self.action_space.choices
        self.add_network("critic", self.mlp(self.input_size, self._choices), rng, 0.1)

    def act(self, situation: Situation) -> Decision:
        weights = self.targets if situation.options.use_target_net else self.weights
        x = self.joint(weights, situation.state, situation.goal)
        values = self.networks["critic"](weights["critic"], x)
        actions = self.exploration.choose(values.argmax(1), self._choices, situation)
        return Decision(actions, values.max(1) if situation.options.compute_Q else None)

    def to_unit(self, actions: Array, state: Array) -> Array:
        """Actions as a learner takes them: one-hot."""
        return np.asarray(actions[..., None] == np.arange(self._choices), np.float32)
