"""What DDPG, SAC and DQN share. Each adds only its loss."""

from typing import ClassVar

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import Learner, Stats, Transitions
from hrl_rollout.core.types import Array, State
from hrl_rollout.learners.backend import Tensor, Tensors, forward, tf
from hrl_rollout.learners.curiosity import Curiosity
from hrl_rollout.learners.descent import Descent
from hrl_rollout.policies.network_policy import NetworkPolicy


class ValueLearner(Learner):
    trains: ClassVar[type[NetworkPolicy]]

    def setup(self, rng: np.random.Generator) -> None:
        policy, settings = self.policy, self.settings
        if not isinstance(policy, self.trains):
            raise UserError(
                f"The {settings.name} learner cannot train a {type(policy).__name__}. "
                "Pair ddpg or sac with the actor-critic policy, and dqn with q-network."
            )
        names = [*policy.networks, *self.add_weights(rng)]
        self.descent = Descent(self.loss, policy.weights, policy.targets, names, settings, self.context)
        self._curiosity = None
        if settings.eta < 1:
            action_size = policy.action_space.choices or policy.action_space.size
            self._curiosity = Curiosity(policy.task.state_size, action_size, settings, self.context, rng)

    def add_weights(self, rng: np.random.Generator) -> list[str]:
        """Add to the policy what only this learner uses, and name it."""
        return []

    def encode_actions(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Array]:
        """`action` as the networks take it, and whatever else the loss needs per row."""
        raise NotImplementedError

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The sum of all networks' losses, each cut off from the others' weights, and what to report."""
        raise NotImplementedError

    def update(self, transitions: Transitions, rng: np.random.Generator) -> Stats:
        policy, rows = self.policy, transitions
        features = policy.features(rows.state, rows.goal)
        policy.normaliser.update(features[0], self.context.communicator)
        batches = self.encode_actions(rows, rng) | {
            "input": policy.normaliser(features),
            "next_input": policy.normaliser(policy.features(rows.next_state, rows.next_goal)),
            "reward": rows.reward,
            "discount": rows.discount,
        }
        stats: Stats = {}
        if self._curiosity:
            batches["reward"], stats = self._curiosity.reward(
                rows.state, batches["action"], rows.next_state, rows.reward
            )
        reports = self.descent.run(batches)
        q, td_error = reports.pop("q"), reports.pop("td_error")
        stats |= {name: values.mean() for name, values in reports.items()}
        return stats | {"min_q": q.min(), "max_q": q.max(), "td_error": td_error[-1]}

    def network(self, name: str, weights: Tensors, x: Tensor) -> Tensor:
        return forward(self.policy.networks[name], weights[name], x)

    def critic_loss(self, values: list[Tensor], batch: Tensors, next_value: Tensor) -> tuple[Tensor, Tensors]:
        """Each critic's mean squared error against the clipped one-step target. All are of shape (batch,)."""
        limits = self.context.value_range
        # Clipping the next value too keeps a step from ever looking free, or standing still would be optimal.
        target = batch["reward"] + batch["discount"] * tf.clip_by_value(next_value, *limits)
        target = tf.stop_gradient(tf.clip_by_value(target, *limits))
        losses = [tf.reduce_mean(tf.square(q - target)) for q in values]
        return tf.add_n(losses), {"q_loss": losses[0], "q": values[0], "td_error": values[0] - target}

    def get_state(self) -> State:
        return {
            "descent": self.descent.get_state(),
            "curiosity": self._curiosity and self._curiosity.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.descent.set_state(state["descent"])
        if self._curiosity:
            self._curiosity.set_state(state["curiosity"])
