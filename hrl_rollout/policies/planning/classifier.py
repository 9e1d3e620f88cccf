"""A small network that learns to tell the predicates from (state, goal). It is measured, and never acted on."""

import numpy as np
from scipy.special import expit

from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.inputs.normaliser import Normaliser
from hrl_rollout.policies.networks import Mlp

_HIDDEN = 64
_UPDATES = 4  # per call of `fit`
_MAX_ROWS = 256  # in one update
_LEARNING_RATE = 3e-3
_DECAYS = np.array([[0.9], [0.999]])  # of Adam's two moments


class PredicateClassifier:
    """One hidden layer, and one sigmoid per predicate."""

    def __init__(self, inputs: int, predicates: int, rng: np.random.Generator) -> None:
        self._network = Mlp((inputs, _HIDDEN, predicates))
        self._normaliser = Normaliser(inputs)
        self._weights = self._network.initial(rng)
        self._moments = np.zeros((2, len(self._weights)))
        self._updates = 0

    def predict(self, rows: Array) -> Array:
        return np.asarray(self._network(self._weights, self._normaliser(rows)) > 0)

    def fit(self, rows: Array, truth: Array) -> None:
        """A few steps of Adam on the cross-entropy."""
        self._normaliser.update(rows, Alone())  # every rank sees the same rows
        x, stride = self._normaliser(rows), -(-len(rows) // _MAX_ROWS)
        for update in range(_UPDATES):
            part = slice(update % stride, None, stride)
            gradient = self._gradient(x[part], truth[part])
            self._updates += 1
            self._moments = _DECAYS * self._moments + (1 - _DECAYS) * np.stack([gradient, gradient**2])
            mean, square = self._moments / (1 - _DECAYS**self._updates)
            self._weights = (self._weights - _LEARNING_RATE * mean / (np.sqrt(square) + 1e-8)).astype(np.float32)

    def get_state(self) -> State:
        return {
            "weights": self._weights,
            "moments": self._moments,
            "updates": self._updates,
            "normaliser": self._normaliser.get_state(),
        }

    def set_state(self, state: State) -> None:
        self._weights, self._moments, self._updates = state["weights"], state["moments"], state["updates"]
        self._normaliser.set_state(state["normaliser"])

    def _gradient(self, x: Array, truth: Array) -> Array:
        parts = [self._weights[part] for part in self._network.parts]
        first, first_bias, second, second_bias = map(np.reshape, parts, self._network.shapes)
        hidden = np.maximum(x @ first + first_bias, 0)
        outer = (expit(hidden @ second + second_bias) - truth) / len(x)
        inner = outer @ second.T * (hidden > 0)
        return np.concatenate([x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)], axis=None)
