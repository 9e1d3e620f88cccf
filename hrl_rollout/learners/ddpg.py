"""DDPG (Lillicrap et al., arXiv:1509.02971), with the changes that HER made to it."""

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.learners.actor_critic import ActorCriticLearner
from hrl_rollout.learners.backend import Tensor, Tensors, tf


class DdpgLearner(ActorCriticLearner):
    def encode_actions(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Array]:
        return super().encode_actions(rows, rng) | {"met": (rows.reward == 0).astype(np.float32)}

    def next_value(self, weights: Tensors, targets: Tensors, x: Tensor, batch: Tensors) -> Tensor:
        return tf.reduce_min(self.values(targets, x, tf.tanh(self._preactivation(targets, x))), 0)

    def actor_loss(self, weights: Tensors, x: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        preactivation = self._preactivation(weights, x)
        action = tf.tanh(preactivation)
        loss = (
            -tf.reduce_mean(self.values(weights, x, action)[0])
            + self.settings.action_l2 * tf.reduce_mean(tf.square(action))
            + self.settings.preactivation_l2 * tf.reduce_mean(tf.square(preactivation))
        )
        if self.settings.imitation and np.isfinite(self.context.value_range[0]):  # rewards are sparse
            squares = batch["met"][:, None] * tf.square(action - batch["action"])
            loss += self.settings.imitation * tf.reduce_mean(squares)
        return loss, {"pi_loss": loss}

    def _preactivation(self, weights: Tensors, x: Tensor) -> Tensor:
        return self.network("actor", weights, x)[:, : self.policy.action_space.size]
