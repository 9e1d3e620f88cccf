"""What DDPG and SAC share: several critics, cloning, and the front end."""

from typing import Any

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.gradient import GradientLearner
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.network_policy import Inputs
from hrl_rollout.policies.networks import front_end

CRITIC_SHARE = 0.9  # of the front end's loss; the rest is the actor's


class ActorCriticLearner(GradientLearner):
    trains = ActorCriticPolicy
    heeds_only_options = True
    usual_critics = 1
    clones_datasets = True

    def add_weights(self, rng: np.random.Generator) -> None:
        self.add_critics(self.options.critics or self.usual_critics, rng)

    def prepare(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        batch = super().prepare(rows, rng)
        if self.clones_datasets and rows.cloning.any():
            batch |= {"cloning": rows.cloning, "offline": rows.offline}
        return batch

    def actor_loss(self, weights: Tensors, seen: Inputs, output: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The loss of the actor's `output`, given critics whose weights are held still, and a report with `pi_loss`."""
        raise NotImplementedError

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        seen, target = self.front(weights, batch["seen"]), self.target(weights, targets, batch)
        values = self.values(weights, self._weigh(seen, CRITIC_SHARE), batch["action"])
        critic_loss, report = self.critic_loss(values, target)
        held, seen = self.holding_critics(weights), self._weigh(seen, 1 - CRITIC_SHARE)
        if not self.policy.options.front_end:  # or the actor would teach the encoder to flatter the critic
            seen = tf.nest.map_structure(tf.stop_gradient, seen)
        output = self.network(weights, "actor", seen.joint)
        actor_loss, more = self.actor_loss(held, seen, output, batch)
        if "imitation" in batch or "cloning" in batch:
            pull, shares = self.cloning_loss(held, seen, tf.tanh(output[:, : self.policy.action_space.size]), batch)
            actor_loss += pull
            more |= shares | {"pi_loss": actor_loss}
        if self.policy.options.front_end:
            more["preproc_loss"] = CRITIC_SHARE * critic_loss + (1 - CRITIC_SHARE) * more["pi_loss"]
        return critic_loss + actor_loss, report | more

    def cloning_loss(self, weights: Tensors, seen: Inputs, action: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        """Pulls `action` toward each row's own, by one weight per row (Nair et al., arXiv:1709.10089)."""
        shown, weight, report = batch["action"], batch.get("imitation", 0.0), {}
        if "cloning" in batch:
            preferred = self.values(weights, seen, shown)[0] > self.values(weights, seen, action)[0]
            # Offline the critic has seen no action of the actor's, and overrates them all. So it gets no say.
            cloned = batch["cloning"] * tf.cast(preferred | batch["offline"], tf.float32)
            stored = tf.maximum(tf.reduce_sum(tf.sign(batch["cloning"])), 1.0)
            weight += cloned / stored
            report["cloned_share"] = tf.reduce_sum(tf.sign(cloned)) / stored
        return tf.reduce_sum(weight * tf.reduce_sum(tf.square(action - shown), 1)), report

    def front(self, weights: Tensors, seen: Inputs) -> Inputs:
        kind, x = self.policy.options.front_end, seen.joint
        return seen._replace(joint=front_end(kind, x, self.network(weights, "front", x), tf.tanh)) if kind else seen

    def _weigh(self, seen: Inputs, share: float) -> Inputs:
        """`seen` unchanged, but passing only a share of its gradient on to the front end."""
        kind, x = self.policy.options.front_end, seen.joint
        return seen._replace(joint=share * x + (1 - share) * tf.stop_gradient(x)) if kind else seen
