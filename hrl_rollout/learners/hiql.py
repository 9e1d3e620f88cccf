"""HIQL (Park et al., arXiv:2307.11949) as two nested levels. The child learns one value, which guides both actors."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import LearnerOptions, ValueOptions
from hrl_rollout.core.settings import Count, NonNegative, Real, Share
from hrl_rollout.core.types import Array
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.offline import OfflineLearner, TwoGoals, expectile_loss, surprise, value_rows
from hrl_rollout.policies.network_policy import Inputs
from hrl_rollout.replay.replay import ReplayView

_VALUES = ("value", "twin_value")
_MOST_WEIGHT = 100.0


class _Weighted(LearnerOptions):
    alpha: NonNegative = 3.0
    """How sharply the actor prefers rows with a higher advantage."""
    subgoal_steps: Count = Field(default=25, le=10**6)
    """How many of this level's rows ahead the subgoal lies."""


class HiqlLearner(OfflineLearner):
    """Twin values by expectile TD, and an actor that favours the steps which brought a near subgoal nearer."""

    class Options(_Weighted, ValueOptions):
        expectile: Real = Field(default=0.7, gt=0, lt=1)
        """Which expectile of its targets the value fits."""

    def add_weights(self, rng: np.random.Generator) -> None:
        for name in _VALUES:
            self.policy.add_network(name, self.policy.mlp(self.policy.input_size, 1), rng)

    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> TwoGoals:
        rows, *_ = replay.draw(updates, batch_size, rng)
        ahead = np.minimum(rows + self.options.subgoal_steps - 1, replay.episode_bounds(rows)[1])
        aimed = replay.transitions(rows, replay.achieved(ahead))
        return TwoGoals(value_rows(replay, rows, self.context.gamma, rng), aimed)

    def prepare(self, rows: Any, rng: np.random.Generator) -> dict[str, Any]:
        batch, inputs, actor = super().prepare(rows.value, rng), self.policy.inputs, rows.actor
        return batch | {
            "aimed": inputs(actor.state, actor.goal),
            "next_aimed": inputs(actor.next_state, actor.next_goal),
        }

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        backed_up = batch["reward"] + batch["discount"] * self._values(targets, batch["next_seen"])
        advantage = tf.reduce_min(backed_up, 0) - tf.reduce_mean(self._values(targets, batch["seen"]), 0)
        values = self._values(weights, batch["seen"])
        value_loss = len(_VALUES) * expectile_loss(backed_up - values, advantage, self.options.expectile)
        gain = tf.reduce_mean(self._values(weights, batch["next_aimed"]) - self._values(weights, batch["aimed"]), 0)
        pi_loss = weighted_loss(self.action(weights, batch["aimed"]), batch["action"], self.options.alpha * gain)
        return value_loss + pi_loss, {"v_loss": value_loss, "pi_loss": pi_loss, "q": values[0]}

    def _values(self, weights: Tensors, seen: Inputs) -> Tensor:
        """Of shape (2, batch)."""
        return tf.stack([self.network(weights, name, seen.joint)[:, 0] for name in _VALUES])


class HiqlParentLearner(OfflineLearner):
    """Predicts the state some steps on, and favours those that its child's value puts nearer to the goal."""

    class Options(_Weighted):
        random_goals: Share = 0.0
        """The share of goals that are any state, and not a later one of the episode. Use 0.5 for short episodes."""

    def add_weights(self, rng: np.random.Generator) -> None:
        child = self.policy.child_policy
        if child is None or child.goal_space.plain.dims != self.policy.goal_space.dims:
            raise UserError("The hiql-parent learner needs a level below it whose goals have its own dimensions.")

    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> Any:
        """States, the states some steps on, and goals."""
        rows, *_ = replay.draw(updates, batch_size, rng)
        last = replay.episode_bounds(rows)[1]
        later, anywhere = rng.integers(rows, last + 1), rng.integers(*replay.bounds(), rows.shape, endpoint=True)
        random = rng.random(rows.shape) < self.options.random_goals
        ahead = np.minimum(rows + self.options.subgoal_steps - 1, np.where(random, last, later))
        return replay.get("obs", rows), replay.get("new_obs", ahead), replay.achieved(np.where(random, anywhere, later))

    def prepare(self, rows: Any, rng: np.random.Generator) -> dict[str, Any]:
        state, ahead, goal = rows
        gain = self._value(ahead, goal) - self._value(state, goal)
        return self.prepare_actor(state, goal, self.policy.goal_space.project(ahead)) | {"gain": gain}

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss = weighted_loss(self.action(weights, batch["seen"]), batch["action"], self.options.alpha * batch["gain"])
        return loss, {"pi_loss": loss}

    def _value(self, state: Array, goal: Array) -> Array:
        child = self.policy.child_policy
        if not set(_VALUES) <= set(getattr(child, "weights", ())):
            raise UserError("The hiql-parent learner uses its child's value. Give that level the learner hiql.")
        network, x = child.mlp(child.input_size, 1), child.joint(child.weights, state, goal)
        values = [network(child.weights[name], x.reshape(-1, child.input_size)) for name in _VALUES]
        return np.asarray(np.mean(values, 0).reshape(state.shape[:-1]))


def weighted_loss(mean: Tensor, action: Tensor, log_weight: Tensor) -> Tensor:
    """Advantage-weighted regression (Peng et al., arXiv:1910.00177), with weights of at most 100."""
    weight = tf.stop_gradient(tf.exp(tf.minimum(log_weight, math.log(_MOST_WEIGHT))))
    return tf.reduce_mean(weight * surprise(mean, action))
