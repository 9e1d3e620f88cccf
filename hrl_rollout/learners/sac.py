"""Soft actor-critic with a learned temperature (Haarnoja et al., arXiv:1812.05905)."""

import math
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import ActorCriticOptions, Transitions
from hrl_rollout.learners.actor_critic import ActorCriticLearner
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.policies.actor_critic import LOG_STD_RANGE
from hrl_rollout.policies.network_policy import Inputs

_INITIAL_TEMPERATURE = 0.1


class SacLearner(ActorCriticLearner):
    Options = ActorCriticOptions
    policy_options = {"stochastic": True}
    usual_critics = 2

    def add_weights(self, rng: np.random.Generator) -> None:
        if not self.policy.options.stochastic:
            raise UserError("SAC needs an actor that samples. Set the policy's option `stochastic` to true.")
        self.policy.add_weights("log_alpha", np.log([_INITIAL_TEMPERATURE], dtype=np.float32))
        super().add_weights(rng)

    def prepare(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        noise, next_noise = rng.standard_normal((2, *rows.action.shape), np.float32)
        return super().prepare(rows, rng) | {"noise": noise, "next_noise": next_noise}

    def next_value(self, weights: Tensors, targets: Tensors, seen: Inputs, batch: Tensors) -> Tensor:
        seen = self.front(targets, seen)
        action, log_p = squashed_sample(self.network(weights, "actor", seen.joint), batch["next_noise"])
        return tf.reduce_min(self.values(targets, seen, action), 0) - tf.exp(weights["log_alpha"][0]) * log_p

    def actor_loss(self, weights: Tensors, seen: Inputs, output: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
        action, log_p = squashed_sample(output, batch["noise"])
        log_alpha = weights["log_alpha"][0]
        alpha, entropy = tf.stop_gradient(tf.exp(log_alpha)), -tf.reduce_mean(log_p)
        loss = -alpha * entropy - tf.reduce_mean(tf.reduce_min(self.values(weights, seen, action), 0))
        # The temperature steers the entropy toward −1 per dimension.
        temperature_loss = log_alpha * tf.stop_gradient(entropy + self.policy.action_space.size)
        return loss + temperature_loss, {"pi_loss": loss, "alpha": alpha, "entropy": entropy}


def squashed_sample(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """tanh of a Gaussian, and its log-density: (batch, 2·actions) and (batch, actions) to those and (batch,)."""
    mean, log_std = tf.split(output, 2, axis=1)
    log_std = tf.clip_by_value(log_std, *LOG_STD_RANGE)
    u = mean + tf.exp(log_std) * noise
    log_slope = 2 * (math.log(2) - u - tf.nn.softplus(-2 * u))  # of tanh, stable for large u
    log_p = -0.5 * (tf.square(noise) + math.log(2 * math.pi)) - log_std - log_slope
    return tf.tanh(u), tf.reduce_sum(log_p, 1)
