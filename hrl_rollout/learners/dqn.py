"""Double DQN (van Hasselt et al., arXiv:1509.06461)."""

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.value_learner import ValueLearner
from hrl_rollout.policies.q_network import QNetworkPolicy


class DqnLearner(ValueLearner):
    trains = QNetworkPolicy

    def encode_actions(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Array]:
        return {"action": (rows.action[..., None] == np.arange(self.policy.action_space.choices)).astype(np.float32)}

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        best = tf.argmax(self.network("critic", weights, batch["next_input"]), 1)
        next_value = tf.gather(self.network("critic", targets, batch["next_input"]), best, batch_dims=1)
        q = tf.reduce_sum(self.network("critic", weights, batch["input"]) * batch["action"], 1)
        return self.critic_loss([q], batch, next_value)
