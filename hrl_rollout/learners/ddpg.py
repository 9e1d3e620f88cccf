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
        batch = super().prepare(rows, rng)
        if self.options.imitation:  # as a mean over the batch's rows and the action's dimensions
            batch["imitation"] = rows.met * np.float32(self.options.imitation / rows.action[0].size)
        return batch

    def next_value(self, weights: Tensors, targets: Tensors, seen: Inputs, batch: Tensors) -> Tensor:
        seen = self.front(targets, seen)
        return tf.reduce_min(self.values(targets, seen, self.action(targets, seen)), 0)

    def actor_loss(self, weights: Tensors, seen: Inputs, output: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        preactivation = output[:, : self.policy.action_space.size]
        action = tf.tanh(preactivation)
        loss = (
            -tf.reduce_mean(self.values(weights, seen, action)[0])
            + self.options.action_l2 * tf.reduce_mean(tf.square(action))
            + self.options.preactivation_l2 * tf.reduce_mean(tf.square(preactivation))
        )
        return loss, {"pi_loss": loss}
