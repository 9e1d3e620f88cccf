"""DDPG (Lillicrap et al., arXiv:1509.02971), with the changes that HER made to it."""

from typing import Any

import numpy as np

from hrl_rollout.core.learner import DdpgOptions, Transitions
from hrl_rollout.learners.actor_critic import ActorCriticLearner
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.policies.network_policy import Inputs


class DdpgLearner(ActorCriticLearner):
    Options = DdpgOptions

    def prepare(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        return super().prepare(rows, rng) | {"met": np.broadcast_to(rows.met, rows.reward.shape).astype(np.float32)}

    def next_value(self, weights: Tensors, targets: Tensors, seen: Inputs, batch: Tensors) -> Tensor:
        seen = self.front(targets, seen)
        return tf.reduce_min(self.values(targets, seen, tf.tanh(self._preactivation(targets, seen))), 0)

    def actor_loss(self, weights: Tensors, seen: Inputs, batch: Tensors) -> tuple[Tensor, Tensors]:
        preactivation = self._preactivation(weights, seen)
        action = tf.tanh(preactivation)
        loss = (
            -tf.reduce_mean(self.values(weights, seen, action)[0])
            + self.options.action_l2 * tf.reduce_mean(tf.square(action))
            + self.options.preactivation_l2 * tf.reduce_mean(tf.square(preactivation))
        )
        if self.options.imitation:
            squares = batch["met"][:, None] * tf.square(action - batch["action"])
            loss += self.options.imitation * tf.reduce_mean(squares)
        return loss, {"pi_loss": loss}

    def _preactivation(self, weights: Tensors, seen: Inputs) -> Tensor:
        return self.network(weights, "actor", seen.joint)[:, : self.policy.action_space.size]
