"""Double DQN (van Hasselt et al., arXiv:1509.06461)."""

from hrl_rollout.core.learner import ValueOptions
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.gradient import GradientLearner
from hrl_rollout.policies.network_policy import Inputs
from hrl_rollout.policies.q_network import QNetworkPolicy


class DqnLearner(GradientLearner):
    trains = QNetworkPolicy
    Options = ValueOptions
    heeds_only_options = True

    def next_value(self, weights: Tensors, targets: Tensors, seen: Inputs, batch: Tensors) -> Tensor:
        best = tf.argmax(self.network(weights, "critic", seen.joint), 1)
        return tf.gather(self.network(targets, "critic", seen.joint), best, batch_dims=1)

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        q = tf.reduce_sum(self.network(weights, "critic", batch["seen"].joint) * batch["action"], 1)
        return self.critic_loss([q], self.target(weights, targets, batch))
