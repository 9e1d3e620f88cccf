"""GCBC and GCIQL, as OGBench defines them (Park et al., arXiv:2410.20092), and what HIQL shares with them."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from hrl_rollout.core.learner import LearnerOptions, Transitions, ValueOptions
from hrl_rollout.core.settings import NonNegative, Real
from hrl_rollout.core.types import Array
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.gradient import GradientLearner
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.replay.replay import ReplayView

_CURRENT, _FUTURE = 0.2, 0.5  # of a value's goals; the rest are any state


class TwoGoals(NamedTuple):
    """The same rows, with goals for the value and with goals for the actor."""

    value: Transitions
    actor: Transitions


class OfflineLearner(GradientLearner):
    """Its actor is the mean of a Gaussian of unit spread."""

    trains = ActorCriticPolicy
    heeds_only_options = True
    policy_options = {"critic": None}


class GcbcLearner(OfflineLearner):
    """Do again what led to a goal, if only in hindsight."""

    class Options(LearnerOptions):
        """It has none, so any is refused."""

    honours_costs = False

    def prepare(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        return self.prepare_actor(rows.state, rows.goal, rows.action)

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss = tf.reduce_mean(surprise(self.action(weights, batch["seen"]), batch["action"]))
        return loss, {"pi_loss": loss}


class GciqlLearner(OfflineLearner):
    """Implicit Q-learning (Kostrikov et al., arXiv:2110.06169), whose targets use no action but the dataset's."""

    class Options(ValueOptions):
        expectile: Real = Field(default=0.9, gt=0, lt=1)
        """Which expectile of Q the state's value fits."""
        alpha: NonNegative = 0.3
        """Weight of the dataset's actions against Q in the actor's loss."""

    policy_options = {}  # it alone has a use for the critic

    def add_weights(self, rng: np.random.Generator) -> None:
        self.add_critics(2, rng)
        self.policy.add_network("value", self.policy.mlp(self.policy.input_size, 1), rng)

    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> TwoGoals:
        rows, goals, _ = replay.draw(updates, batch_size, rng)
        return TwoGoals(value_rows(replay, rows, self.context.gamma, rng), replay.transitions(rows, goals))

    def prepare(self, rows: Any, rng: np.random.Generator) -> dict[str, Any]:
        return super().prepare(rows.value, rng) | {"aimed": self.policy.inputs(rows.actor.state, rows.actor.goal)}

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        seen, aimed, shown = batch["seen"], batch["aimed"], batch["action"]
        value, next_value = (self.network(weights, "value", each.joint)[:, 0] for each in (seen, batch["next_seen"]))
        gap = tf.reduce_min(self.values(targets, seen, shown), 0) - value
        value_loss = expectile_loss(gap, gap, self.options.expectile)
        target = batch["reward"] + batch["discount"] * next_value
        critic_loss, report = self.critic_loss(self.values(weights, seen, shown), target)
        action = self.action(weights, aimed)
        q = tf.reduce_min(self.values(self.holding_critics(weights), aimed, action), 0)
        scale = tf.stop_gradient(tf.reduce_mean(tf.abs(q)) + 1e-6)
        pi_loss = tf.reduce_mean(self.options.alpha * surprise(action, shown) - q / scale)
        return value_loss + critic_loss + pi_loss, report | {"v_loss": value_loss, "pi_loss": pi_loss}


def value_rows(replay: ReplayView, rows: Array, gamma: float, rng: np.random.Generator) -> Transitions:
    """The rows, each with a goal: its own state, a geometrically distant later one of its episode, or any."""
    later = np.minimum(rows + rng.geometric(max(1 - gamma, 1e-9), rows.shape) - 1, replay.episode_bounds(rows)[1])
    kind = rng.random(rows.shape)
    donors = np.where(kind < _CURRENT + _FUTURE, later, rng.integers(*replay.bounds(), rows.shape, endpoint=True))
    current = replay.goal_space.project(replay.get("obs", rows))
    return replay.transitions(rows, np.where(kind[..., None] < _CURRENT, current, replay.achieved(donors)))


def surprise(mean: Tensor, action: Tensor) -> Tensor:
    """−log π(action), less a constant: (batch, actions) to (batch,)."""
    return 0.5 * tf.reduce_sum(tf.square(mean - action), 1)


def expectile_loss(error: Tensor, sign: Tensor, expectile: float) -> Tensor:
    """The mean squared `error`, weighted by `expectile` where `sign` is not negative, and by the rest elsewhere."""
    return tf.reduce_mean(tf.where(sign >= 0, expectile, 1 - expectile) * tf.square(error))
