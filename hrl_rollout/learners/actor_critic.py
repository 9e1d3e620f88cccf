"""What DDPG and SAC share: twin critics and the front end."""

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.value_learner import ValueLearner
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.networks import front_end

CRITIC_SHARE = 0.9  # of the front end's loss; the rest is the actor's


class ActorCriticLearner(ValueLearner):
    trains = ActorCriticPolicy

    @property
    def critics(self) -> list[str]:
        return ["critic", "twin"] if self.settings.twin_critic else ["critic"]

    def add_weights(self, rng: np.random.Generator) -> list[str]:
        for name in self.critics[1:]:
            self.policy.add_network(name, self.policy.networks["critic"], rng, 0.1)
        return self.critics[1:]

    def encode_actions(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Array]:
        return {"action": self.policy.to_unit(rows.action, rows.state)}

    def next_value(self, weights: Tensors, targets: Tensors, x: Tensor, batch: Tensors) -> Tensor:
        raise NotImplementedError

    def actor_loss(self, weights: Tensors, x: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The loss, given critics whose weights are held still, and a report with `pi_loss`."""
        raise NotImplementedError

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        x = self._front(weights, batch["input"])
        next_value = self.next_value(weights, targets, self._front(targets, batch["next_input"]), batch)
        values = self.values(weights, self._weigh(x, CRITIC_SHARE), batch["action"])
        critic_loss, report = self.critic_loss(values, batch, next_value)

        held = weights | {name: tf.stop_gradient(weights[name]) for name in self.critics}
        actor_loss, actor_report = self.actor_loss(held, self._weigh(x, 1 - CRITIC_SHARE), batch)
        report |= actor_report
        if self.policy.options.front_end:
            report["preproc_loss"] = CRITIC_SHARE * critic_loss + (1 - CRITIC_SHARE) * report["pi_loss"]
        return critic_loss + actor_loss, report

    def values(self, weights: Tensors, x: Tensor, action: Tensor) -> list[Tensor]:
        """Each critic's Q, of shape (batch,)."""
        return [self.network(name, weights, tf.concat([x, action], 1))[:, 0] for name in self.critics]

    def _front(self, weights: Tensors, x: Tensor) -> Tensor:
        kind = self.policy.options.front_end
        return front_end(kind, x, self.network("front", weights, x), tf.tanh) if kind else x

    def _weigh(self, x: Tensor, share: float) -> Tensor:
        """`x` unchanged, but passing only a share of its gradient on to the front end."""
        return share * x + (1 - share) * tf.stop_gradient(x) if self.policy.options.front_end else x
