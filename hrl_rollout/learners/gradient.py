"""Learning by gradient descent. A subclass writes only its loss."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import Learner, Stats, Transitions
from hrl_rollout.core.types import Array, State
from hrl_rollout.learners.backend import Tensor, Tensors, forward, tf
from hrl_rollout.learners.curiosity import Curiosity
from hrl_rollout.learners.optimizer import Optimizer
from hrl_rollout.policies.network_policy import Inputs, NetworkPolicy

_ESTIMATED_ROWS = 32  # of each batch; pictures are slow to learn from, and a known answer needs few


class GradientLearner(Learner):
    trains: ClassVar[type[NetworkPolicy]] = NetworkPolicy
    trains_estimator = True

    def setup(self, rng: np.random.Generator) -> None:
        policy, settings = self.policy, self.settings
        if not isinstance(policy, self.trains):
            raise UserError(
                f"The {settings.name} learner cannot train a {type(policy).__name__}. "
                "Pair ddpg or sac with the actor-critic policy, and dqn with q-network."
            )
        if policy.timed and "countdown" not in self.replay_columns:
            raise UserError(f"{settings.name} knows nothing of countdowns. Use the learner hits for a timed policy.")
        self.add_weights(rng)
        self.optimizer = Optimizer(self._loss, policy.weights, policy.targets, policy.trained, settings, self.context)
        sizes = policy.task.state_size, policy.action_space.choices or policy.action_space.size
        self._curiosity = Curiosity(*sizes, settings, self.context, rng) if settings.eta < 1 else None
        self._curiosity_stats: Stats = {}

    def add_weights(self, rng: np.random.Generator) -> None:
        """Add to the policy what only this learner uses."""

    def add_critics(self, count: int, rng: np.random.Generator) -> None:
        if not self.policy.critics:
            raise UserError(f"The {self.settings.name} learner needs a critic. Set the policy's option `critic`.")
        self.policy.add_critics(count, rng)

    def prepare_actor(self, state: Array, goal: Array, action: Array) -> dict[str, Any]:
        """As much of `prepare` as an actor without a value needs. This also updates the normalisers."""
        policy = self.policy
        policy.normaliser.update(policy.features(state[0], goal[0]), self.context.communicator)
        policy.senses.update_scales(state[0], self.context.communicator)
        batch = {"seen": policy.inputs(state, goal), "action": policy.to_unit(action, state)}
        return (
            batch | {"sensed": policy.senses.sensed(state[:, :_ESTIMATED_ROWS])} if policy.senses.estimates else batch
        )

    def prepare(self, rows: Transitions, rng: np.random.Generator) -> dict[str, Any]:
        """What the loss gets, as arrays of shape (updates, batch, ...)."""
        batch, reward = self.prepare_actor(rows.state, rows.goal, rows.action), rows.reward
        if self._curiosity:
            reward, self._curiosity_stats = self._curiosity.reward(rows.state, batch["action"], rows.next_state, reward)
        next_seen = self.policy.inputs(rows.next_state, rows.next_goal)
        return batch | {"reward": reward, "discount": rows.discount, "next_seen": next_seen}

    def loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The sum of all networks' losses, each cut off from the others' weights, and what to report."""
        raise NotImplementedError

    def update(self, transitions: Transitions, rng: np.random.Generator) -> Stats:
        reports = self.optimizer.run(self.prepare(transitions, rng))
        q, td_error = reports.pop("q", None), reports.pop("td_error", None)
        stats = self._curiosity_stats | {name: values.mean() for name, values in reports.items()}
        stats |= {} if q is None else {"min_q": q.min(), "max_q": q.max()}
        return stats if td_error is None else stats | {"td_error": td_error[-1]}

    def network(self, weights: Tensors, name: str, *inputs: Tensor) -> Tensor:
        """A network's output, for its inputs side by side."""
        return forward(self.policy.networks[name], weights[name], tf.concat(inputs, -1))

    def action(self, weights: Tensors, seen: Inputs) -> Tensor:
        """The actor's, without noise: (batch, actions) in [−1, 1]."""
        return tf.tanh(self.network(weights, "actor", seen.joint)[:, : self.policy.action_space.size])

    def values(self, weights: Tensors, seen: Inputs, action: Tensor) -> list[Tensor]:
        """Each critic's Q, of shape (batch,)."""
        network = partial(self.network, weights)
        return [self.policy.critic_value(name, network, seen, action) for name in self.policy.critics]

    def holding_critics(self, weights: Tensors) -> Tensors:
        """`weights` for an actor's loss, which must not move the critics."""
        held = [name for name in weights if name.partition("/")[0] in self.policy.critics]
        return weights | {name: tf.stop_gradient(weights[name]) for name in held}

    def next_value(self, weights: Tensors, targets: Tensors, seen: Inputs, batch: Tensors) -> Tensor:
        """What the states in `seen` are worth, to bootstrap from."""
        raise NotImplementedError

    def target(self, weights: Tensors, targets: Tensors, batch: Tensors) -> Tensor:
        # Clipping the next value too keeps a step from ever looking free, or standing still would be optimal.
        next_value = self.next_value(weights, targets, batch["next_seen"], batch)
        return batch["reward"] + batch["discount"] * tf.clip_by_value(next_value, *self.context.value_range)

    def critic_loss(self, values: list[Tensor], target: Tensor) -> tuple[Tensor, Tensors]:
        """Each critic's mean squared error against the clipped target. All are of shape (batch,)."""
        target = tf.stop_gradient(tf.clip_by_value(target, *self.context.value_range))
        losses = [tf.reduce_mean(tf.square(q - target)) for q in values]
        return tf.add_n(losses), {"q_loss": losses[0], "q": values[0], "td_error": values[0] - target}

    def get_state(self) -> State:
        return {"descent": self.optimizer.get_state(), "curiosity": self._curiosity and self._curiosity.get_state()}

    def set_state(self, state: State) -> None:
        self.optimizer.set_state(state["descent"])
        if self._curiosity:
            self._curiosity.set_state(state["curiosity"])

    def _loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """`loss` with the pictures encoded, and the estimator's beside it. Only `seen` trains the encoder."""
        senses, batch = self.policy.senses, dict(batch)
        for name, seen in batch.items():
            if senses.sees and isinstance(seen, Inputs):
                code = self.network(weights if name == "seen" else targets, "encoder", seen.pictures)
                batch[name] = Inputs(tf.concat([seen.state, code], -1), seen.goal, tf.concat([seen.joint, code], -1))
        loss, report = self.loss(weights, targets, batch)
        if not senses.estimates:
            return loss, report
        estimate = senses.estimate(partial(self.network, weights), batch["sensed"])
        error = tf.reduce_mean(tf.square(estimate - batch["sensed"].privileged))
        return loss + error, report | {"estimate_loss": error}
