"""Multilayer perceptrons whose weights are one flat vector, and their NumPy forward pass."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array

MAX_WEIGHTS = 100_000_000
LAYER_NORM_EPSILON = 1e-5
_ZERO = np.zeros((), np.float32)  # NumPy would convert a plain 0 at every call


@dataclass(frozen=True)
class Mlp:
    """ReLU layers of widths `sizes[1:-1]`, each optionally normalised, and a linear last layer."""

    sizes: tuple[int, ...]
    layer_norm: bool = False

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of each matrix and bias, in the order of the flat vector."""
        return [shape for rows, columns in pairwise(self.sizes) for shape in ((rows, columns), (columns,))]

    def check_size(self, setting: str) -> None:
        if (size := sum((rows + 1) * columns for rows, columns in pairwise(self.sizes))) > MAX_WEIGHTS:
            raise UserError(f"A network may have {MAX_WEIGHTS:,} weights, not {size:,}. Make `{setting}` smaller.")

    def initial(self, rng: np.random.Generator, output_scale: float = 1.0) -> Array:
        """Glorot-uniform matrices and zero biases."""
        parts = [
            rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) if len(shape) == 2 else np.zeros(shape)
            for shape in self.shapes
        ]
        parts[-2] *= output_scale
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32)

    def __call__(self, weights: Array, x: Array) -> Array:
        end = 0
        for rows, columns in pairwise(self.sizes):
            if end:
                if self.layer_norm:
                    x = x - x.mean(-1, keepdims=True)
                    x = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + LAYER_NORM_EPSILON)
                np.maximum(x, _ZERO, out=x)
            start, middle, end = end, end + rows * columns, end + (rows + 1) * columns
            x = x.dot(weights[start:middle].reshape(rows, columns))
            x += weights[middle:end]
        return x


def front_end(kind: str, x: Any, mapped: Any, tanh: Any = np.tanh) -> Any:
    """The shared front end's output, given the input and its linear map. Both start as the identity."""
    return x + mapped if kind == "linear" else x * (1 + tanh(mapped / 2))  # twice the sigmoid
