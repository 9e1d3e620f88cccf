"""What DDPG and SAC share: several critics, and the front end."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.gradient import GradientLearner
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.network_policy import Inputs
from hrl_rollout.policies.networks import front_end

CRITIC_SHARE = 0.9  # of the front end's loss; the rest is the actor's


class ActorCriticLearner(GradientLearner):
    trains = ActorCriticPolicy
    usual_critics = 1

    def add_weights(self, rng: np.random.Generator) -> None:
        if not self.policy.critics:
            raise UserError(f"The {self.settings.name} learner needs a critic. Set the policy's option `critic`.")
        self.policy.add_critics(self.options.critics or max(self.usual_critics, 1 + self.settings.twin_critic), rng)

    def actor_loss(self, weights: Tensors, seen: Inputs, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The loss, given critics whose weights are held still, and a report with `pi_loss`."""
        raise NotImplementedError

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        seen, target = self.front(weights, batch["seen"]), self.target(weights, targets, batch)
        values = self.values(weights, self._weigh(seen, CRITIC_SHARE), batch["action"])
        critic_loss, report = self.critic_loss(values, target)
        actor_loss, more = self.actor_loss(self.holding_critics(weights), self._weigh(seen, 1 - CRITIC_SHARE), batch)
        if self.policy.options.front_end:
            more["preproc_loss"] = CRITIC_SHARE * critic_loss + (1 - CRITIC_SHARE) * more["pi_loss"]
        return critic_loss + actor_loss, report | more

    def front(self, weights: Tensors, seen: Inputs) -> Inputs:
        kind, x = self.policy.options.front_end, seen.joint
        return seen._replace(joint=front_end(kind, x, self.network(weights, "front", x), tf.tanh)) if kind else seen

    def _weigh(self, seen: Inputs, share: float) -> Inputs:
        """`seen` unchanged, but passing only a share of its gradient on to the front end."""
        kind, x = self.policy.options.front_end, seen.joint
        return seen._replace(joint=share * x + (1 - share) * tf.stop_gradient(x)) if kind else seen
