"""Curiosity from a forward model's errors (Röder et al., arXiv:2005.03420)."""

import numpy as np

from hrl_rollout.core.learner import LearnerContext, LearnerSettings, Stats
from hrl_rollout.core.types import Array, State
from hrl_rollout.learners.backend import Tensor, Tensors, forward, tf
from hrl_rollout.learners.optimizer import Optimizer
from hrl_rollout.policies.inputs.normaliser import Normaliser
from hrl_rollout.policies.networks import Mlp

WARM_UP_UPDATES = 100  # an untrained model's errors would set the scale for good


def curiosity_reward(errors: Array, lowest: float, highest: float) -> Array:
    """(e − e_min)/(e_max − e_min) − 1: the best predicted row earns −1 and the worst 0."""
    return (errors - lowest) / max(highest - lowest, 1e-12) - 1


class Curiosity:
    def __init__(
        self,
        state_size: int,
        action_size: int,
        settings: LearnerSettings,
        context: LearnerContext,
        rng: np.random.Generator,
    ) -> None:
        self._eta = settings.eta
        self._communicator = context.communicator
        self._model = Mlp((state_size + action_size, *settings.forward_hidden, state_size))
        self._model.check_size("forward_hidden")
        self._normaliser = Normaliser(state_size)
        self._weights = {"model": self._model.initial(rng, 0.1)}
        self._targets = dict(self._weights)
        self._optimizer = Optimizer(self._loss, self._weights, self._targets, ["model"], settings, context)
        self._range = [np.inf, -np.inf]

    def reward(self, state: Array, action: Array, next_state: Array, reward: Array) -> tuple[Array, Stats]:
        """Train on (updates, batch, ...) rows, and return η·reward + (1−η)·curiosity for them."""
        warm = self._optimizer.step >= WARM_UP_UPDATES
        self._normaliser.update(state[0], self._communicator)
        batches = {"state": self._normaliser(state), "action": action, "next": self._normaliser(next_state)}
        errors = self._optimizer.run(batches)["errors"]
        stats = {"fw_loss": errors.mean()}
        if not warm:
            return reward, stats
        seen = np.array([self._range, *self._communicator.gather([errors.min(), errors.max()])])
        self._range = [float(seen[:, 0].min()), float(seen[:, 1].max())]
        bonus = curiosity_reward(errors, *self._range)
        return self._eta * reward + (1 - self._eta) * bonus, stats | {"fw_bonus": bonus.mean()}

    def get_state(self) -> State:
        parts = {"descent": self._optimizer.get_state(), "normaliser": self._normaliser.get_state()}
        return parts | {"weights": self._weights, "range": self._range}

    def set_state(self, state: State) -> None:
        self._optimizer.set_state(state["descent"])
        self._normaliser.set_state(state["normaliser"])
        self._weights.update(state["weights"])
        self._range = state["range"]

    def _loss(self, weights: Tensors, targets: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        change = forward(self._model, weights["model"], tf.concat([batch["state"], batch["action"]], 1))
        errors = tf.reduce_mean(tf.square(batch["state"] + change - batch["next"]), 1)
        return tf.reduce_mean(errors), {"errors": errors}
