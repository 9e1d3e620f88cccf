"""Adam and target networks, many updates to a compiled call.

All state lives in NumPy between calls, so acting, saving and averaging never touch TensorFlow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import LearnerContext, LearnerSettings
from hrl_rollout.core.types import Array, State
from hrl_rollout.learners.backend import Tensor, Tensors, tf
from hrl_rollout.learners.compiled import Compiled

Arrays = dict[str, Array]
Loss = Callable[[Tensors, Tensors, Tensors], tuple[Tensor, Tensors]]
"""From (weights, targets, batch) to the loss, and what to report."""

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class _Carry(NamedTuple):
    weights: Tensors
    targets: Tensors
    mean: Tensors
    square: Tensors
    step: Tensor


class Optimizer:
    """Minimises `loss` over the entries `names` of `weights`, and replaces them there and in `targets`."""

    def __init__(
        self,
        loss: Loss,
        weights: Arrays,
        targets: Arrays,
        names: list[str],
        settings: LearnerSettings,
        context: LearnerContext,
    ) -> None:
        self._loss = loss
        self._weights, self._targets, self._names = weights, targets, names
        self._settings, self._context = settings, context
        zeros = {name: np.zeros_like(weights[name]) for name in names}
        self.set_state({"mean": zeros, "square": zeros, "step": 0})
        self._compiled = {each.__name__: Compiled(each) for each in (self._fused, self._gradients, self._apply)}

    @property
    def traces(self) -> int:
        """How often TensorFlow has had to build a graph."""
        return sum(function.traces for function in self._compiled.values())

    def run(self, batches: Tensors) -> Arrays:
        """One update per leading row of `batches`. Returns the reports, stacked the same way."""
        own = [{name: source[name] for name in self._names} for source in (self._weights, self._targets)]
        carry = _Carry(own[0], own[1], self._mean, self._square, np.float32(self.step))
        updates = len(tf.nest.flatten(batches)[0])
        shared = self._context.communicator.size > 1
        if shared and self._context.average == "gradients":
            carry, reports = self._with_averaged_gradients(carry, batches, updates)
        else:
            carry, reports = self._compiled["_fused"](carry, batches)
            carry = self._average(carry) if shared else carry
        self._weights.update(carry.weights)
        self._targets.update(carry.targets)
        self.set_state({"mean": carry.mean, "square": carry.square, "step": self.step + updates})
        return dict(reports)

    def get_state(self) -> State:
        return {"mean": self._mean, "square": self._square, "step": self.step}

    def set_state(self, state: State) -> None:
        self._mean, self._square, self.step = state["mean"], state["square"], state["step"]

    def _gradients(self, carry: _Carry, batch: Tensors) -> tuple[Tensors, Tensors]:
        with tf.GradientTape() as tape:
            tape.watch(carry.weights)
            loss, report = self._loss(carry.weights, carry.targets, batch)
        gradients = tape.gradient(loss, carry.weights)
        if idle := [name for name, gradient in gradients.items() if gradient is None]:
            raise UserError(f"The loss does not train {', '.join(idle)}. To do without a critic, set `critic: null`.")
        return gradients, report

    def _apply(self, carry: _Carry, gradients: Tensors) -> _Carry:
        each, step = tf.nest.map_structure, carry.step + 1
        rate = self._settings.learning_rate * tf.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        mean = each(lambda old, g: old + (1 - _BETA_1) * (g - old), carry.mean, gradients)
        square = each(lambda old, g: old + (1 - _BETA_2) * (g * g - old), carry.square, gradients)
        weights = each(lambda w, m, s: w - rate * m / (tf.sqrt(s) + _EPSILON), carry.weights, mean, square)
        targets = each(lambda old, w: old + self._settings.tau * (w - old), carry.targets, weights)
        return _Carry(weights, targets, mean, square, step)

    def _fused(self, carry: _Carry, batches: Tensors) -> tuple[_Carry, Tensors]:
        updates = tf.nest.flatten(batches)[0].shape[0]
        # Only the shapes of this first report are used, so the compiler drops the work behind it.
        _, example = self._loss(carry.weights, carry.targets, _row(batches, 0))
        reports = {name: tf.TensorArray(tf.float32, updates, element_shape=r.shape) for name, r in example.items()}

        def update(index: Tensor, carry: _Carry, reports: Tensors) -> tuple[Tensor, _Carry, Tensors]:
            gradients, report = self._gradients(carry, _row(batches, index))
            reports = {name: stack.write(index, report[name]) for name, stack in reports.items()}
            return index + 1, self._apply(carry, gradients), reports

        _, carry, reports = tf.while_loop(lambda index, *_: index < updates, update, (0, carry, reports))
        return carry, {name: stack.stack() for name, stack in reports.items()}

    def _with_averaged_gradients(self, carry: _Carry, batches: Tensors, updates: int) -> tuple[_Carry, Arrays]:
        reports = []
        for index in range(updates):
            gradients, report = self._compiled["_gradients"](carry, _row(batches, index))
            carry = self._compiled["_apply"](carry, self._average(gradients))
            reports.append(report)
        return carry, tf.nest.map_structure(lambda *values: np.stack(values), *reports)

    def _average(self, tree: Tensor) -> Tensor:
        """The mean over ranks of every array in a nest, in one message."""
        leaves = tf.nest.flatten(tree)
        mean = self._context.communicator.mean(np.concatenate([np.ravel(leaf) for leaf in leaves]))
        parts = np.split(mean, np.cumsum([np.size(leaf) for leaf in leaves])[:-1])
        return tf.nest.pack_sequence_as(tree, [p.reshape(np.shape(v)) for p, v in zip(parts, leaves, strict=True)])


def _row(batches: Tensors, index: Tensor) -> Tensor:
    return tf.nest.map_structure(lambda rows: rows[index], batches)
