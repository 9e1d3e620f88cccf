"""LESSON's subgoal space (Li et al., ICLR 2021): what changes little in one step, and much in a whole attempt."""

import numpy as np
from pydantic import Field

from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.goal_encoder import GoalEncoder
from hrl_rollout.core.learner import LearnerContext, LearnerSettings
from hrl_rollout.core.settings import Count, Index, Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.learners.backend import Tensor, Tensors, forward, tf
from hrl_rollout.learners.optimizer import Optimizer
from hrl_rollout.policies.inputs.normaliser import Normaliser
from hrl_rollout.policies.networks import Mlp
from hrl_rollout.replay.replay import ReplayView

_BATCH = 128


class Lesson(GoalEncoder):
    """A network over the observation alone. It never sees the task's achieved goal."""

    class Options(GoalEncoder.Options):
        hidden: tuple[Count, ...] = Field(default=(32,), max_length=64)
        """Layer widths."""
        updates: Index = Field(default=50, le=10_000)
        """Updates after each round. With 0, the network stays random."""
        learning_rate: Positive = 1e-3
        """Adam's step size."""

    def setup(self, rng: np.random.Generator) -> None:
        self._network = Mlp((self.task.vector_size, *self.options.hidden, self.size))
        self._network.check_size("hidden")
        self._normaliser = Normaliser(self.task.vector_size)
        self._weights = {"code": self._network.initial(rng)}
        settings, context = LearnerSettings(learning_rate=self.options.learning_rate), LearnerContext(gamma=0)
        self._optimizer = Optimizer(self._loss, self._weights, dict(self._weights), ["code"], settings, context)

    def encode(self, state: Array) -> Array:
        return np.asarray(self._network(self._weights["code"], self._seen(state)))

    def learn(self, replay: ReplayView, rng: np.random.Generator) -> dict[str, float]:
        rows = rng.integers(*replay.bounds(), (max(self.options.updates, 1), _BATCH), endpoint=True)
        self._normaliser.update(replay.get("obs", rows[0])[:, : self.task.vector_size], Alone())
        if not self.options.updates:
            return {}
        first, last = replay.episode_bounds(rows)
        length = last - first
        start = rng.choice(first[length == length.max()], rows.shape)  # of attempts that were not cut short
        states = replay.get("obs", start), replay.get("new_obs", start), replay.get("new_obs", start + length.max())
        reports = self._optimizer.run(dict(zip(("start", "next", "end"), map(self._seen, states), strict=True)))
        return {"goal_space_loss": float(reports["loss"].mean())}

    def get_state(self) -> State:
        parts = {"descent": self._optimizer.get_state(), "normaliser": self._normaliser.get_state()}
        return parts | {"weights": self._weights}

    def set_state(self, state: State) -> None:
        self._optimizer.set_state(state["descent"])
        self._normaliser.set_state(state["normaliser"])
        self._weights.update(state["weights"])

    def _seen(self, state: Array) -> Array:
        return self._normaliser(state[..., : self.task.vector_size])

    def _loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        loss = slowness(*(forward(self._network, weights["code"], batch[name]) for name in ("start", "next", "end")))
        return loss, {"loss": loss}


def slowness(start: Tensor, after_one_step: Tensor, end: Tensor) -> Tensor:
    """The loss of (batch, size) codes. Distances are mean squares and the margin is 1, as in the authors' code."""
    step, attempt = (tf.reduce_mean(tf.square(later - start), 1) for later in (after_one_step, end))
    return tf.reduce_mean(step + tf.nn.relu(1 - attempt))
