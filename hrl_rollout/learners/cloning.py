"""DDPG and SAC with a dataset: the actor is also pulled toward its actions (Nair et al., arXiv:1709.10089)."""

from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.learners.actor_critic import ActorCriticLearner
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.ddpg import DdpgLearner
from hrl_rollout.learners.sac import SacLearner
from hrl_rollout.policies.network_policy import Inputs
from hrl_rollout.replay.replay import ReplayView


class Mixed(NamedTuple):
    transitions: Transitions
    cloning: Array
    """Each row's weight, which is 0 unless it is the dataset's."""
    offline: bool
    """The critic has seen no action of the actor's, and overrates them all. So it gets no say in what is cloned."""


class _Cloning(ActorCriticLearner):
    def sample_replay(self, replay: ReplayView, updates: int, batch_size: int, rng: np.random.Generator) -> Mixed:
        rows, goals, penalty = replay.draw(updates, batch_size, rng)
        offline = replay.bounds()[1] < 0  # a level's own rows count from 0
        transitions = replay.transitions(rows, goals, penalty)
        return Mixed(transitions, replay.get("cloning", rows), offline)

    def prepare(self, rows: Any, rng: np.random.Generator) -> dict[str, Any]:
        more = {"cloning": rows.cloning, "offline": np.full(rows.cloning.shape, rows.offline)}
        return super().prepare(rows.transitions, rng) | more

    def actor_loss(self, weights: Tensors, seen: Inputs, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss, report = super().actor_loss(weights, seen, batch)
        shown = batch["action"]
        action = tf.tanh(self.network(weights, "actor", seen.joint)[:, : self.policy.action_space.size])
        preferred = self.values(weights, seen, shown)[0] > self.values(weights, seen, action)[0]
        weight = batch["cloning"] * tf.cast(preferred | batch["offline"], tf.float32)
        stored = tf.maximum(tf.reduce_sum(tf.sign(batch["cloning"])), 1.0)
        loss += tf.reduce_sum(weight * tf.reduce_sum(tf.square(action - shown), 1)) / stored
        return loss, report | {"pi_loss": loss, "cloned_share": tf.reduce_sum(tf.sign(weight)) / stored}


class CloningDdpg(_Cloning, DdpgLearner):
    pass


class CloningSac(_Cloning, SacLearner):
    pass
