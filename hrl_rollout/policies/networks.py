"""Multilayer perceptrons whose weights are one flat vector, on any array library."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array

MAX_WEIGHTS = 100_000_000
LAYER_NORM_EPSILON = 1e-5
_ZERO = np.zeros((), np.float32)  # NumPy would convert a plain 0 at every call


class Operations(NamedTuple):
    """What an `Mlp` needs of an array library, beside arithmetic."""

    split: Callable[[Any, Sequence[slice]], Sequence[Any]]
    """A vector into these parts, which cover it in order."""
    reshape: Callable[..., Any]
    matmul: Callable[..., Any]
    mean: Callable[..., Any]
    sqrt: Callable[..., Any]
    relu: Callable[..., Any]


NUMPY = Operations(  # by methods, which are quicker than NumPy's functions, and which an export can trace
    split=lambda flat, parts: [flat[part] for part in parts],
    reshape=lambda x, shape: x.reshape(shape),
    matmul=lambda x, matrix: x.dot(matrix),
    mean=lambda x, axis, keepdims: x.mean(axis, keepdims=keepdims),
    sqrt=np.sqrt,
    relu=lambda x: np.maximum(x, _ZERO, out=x),
)


@dataclass(frozen=True)
class Mlp:
    """ReLU layers of widths `sizes[1:-1]`, each optionally normalised, and a linear last layer."""

    sizes: tuple[int, ...]
    layer_norm: bool = False

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of each matrix and bias, in the order of the flat vector."""
        return [shape for rows, columns in pairwise(self.sizes) for shape in ((rows, columns), (columns,))]

    @cached_property
    def parts(self) -> list[slice]:
        """Where each of those lies in it."""
        return [slice(*ends) for ends in pairwise(accumulate(map(math.prod, self.shapes), initial=0))]

    def check_size(self, setting: str) -> None:
        if (size := self.parts[-1].stop) > MAX_WEIGHTS:
            raise UserError(f"A network may have {MAX_WEIGHTS:,} weights, not {size:,}. Make `{setting}` smaller.")

    def initial(self, rng: np.random.Generator, output_scale: float = 1.0) -> Array:
        """Glorot-uniform matrices and zero biases."""
        parts = [
            rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) if len(shape) == 2 else np.zeros(shape)
            for shape in self.shapes
        ]
        parts[-2] *= output_scale
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32)

    def __call__(self, weights: Any, x: Any, ops: Operations = NUMPY) -> Any:
        parts = ops.split(weights, self.parts)
        for at in range(0, len(parts), 2):
            if at:
                x = ops.relu(normalised(x, ops) if self.layer_norm else x)
            x = ops.matmul(x, ops.reshape(parts[at], self.shapes[at]))
            x += parts[at + 1]
        return x


def normalised(x: Any, ops: Operations) -> Any:
    """Layer normalisation, which may write into `x`."""
    x -= ops.mean(x, -1, keepdims=True)
    x /= ops.sqrt(ops.mean(x * x, -1, keepdims=True) + LAYER_NORM_EPSILON)
    return x


def front_end(kind: str, x: Any, mapped: Any, tanh: Any = np.tanh) -> Any:
    """The shared front end's output, given the input and its linear map. Both start as the identity."""
    return x + mapped if kind == "linear" else x * (1 + tanh(mapped / 2))  # twice the sigmoid
