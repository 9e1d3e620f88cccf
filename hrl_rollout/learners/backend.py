"""TensorFlow for the learners. It loads on first use, so that reading a config or loading a run does without it."""

import importlib
import math
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from hrl_rollout.policies.networks import LAYER_NORM_EPSILON, Mlp

Tensor = Any
Tensors = dict[str, Tensor]


def _load() -> Any:
    return importlib.import_module("hrl_rollout.learners.quiet_tensorflow").tf


class _OnFirstUse:
    def __getattr__(self, name: str) -> Any:
        return getattr(_load(), name)


tf = _OnFirstUse()


@contextmanager
def loading_backend() -> Iterator[None]:
    """Load it while the block keeps the main thread waiting. A failure is left for the first learner to meet again."""
    # Two threads that set warning filters for a while can leave them set, so they are put back after both.
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as thread:
        thread.submit(_load)
        yield


def forward(network: Mlp, weights: Tensor, x: Tensor, bfloat16: bool = False) -> Tensor:
    """`bfloat16` is for the products between hidden layers. Those with inputs and outputs keep every digit."""
    parts = tf.split(weights, [math.prod(shape) for shape in network.shapes])
    for layer in range(0, len(parts), 2):
        if layer:
            if network.layer_norm:
                x -= tf.reduce_mean(x, -1, keepdims=True)
                x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + LAYER_NORM_EPSILON)
            x = tf.nn.relu(x)
        matrix, bias = tf.reshape(parts[layer], network.shapes[layer]), parts[layer + 1]
        if bfloat16 and 0 < layer < len(parts) - 2:
            rows = tf.custom_gradient(_rounded_layer)(tf.reshape(x, [-1, x.shape[-1]]), matrix, bias)
            x = tf.reshape(rows, [*x.shape[:-1], -1])
        else:
            x = x @ matrix + bias
    return x


def _rounded_layer(x: Tensor, matrix: Tensor, bias: Tensor) -> tuple[Tensor, Any]:
    """x @ matrix + bias and its gradients, in float32 but for the products."""
    x, matrix = tf.cast(x, tf.bfloat16), tf.cast(matrix, tf.bfloat16)

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        upstream = tf.cast(upstream, tf.bfloat16)
        # XLA would multiply a bare transpose in float32. A row of ones prevents that, and gives the bias's gradient.
        both = tf.cast(tf.pad(tf.transpose(x), [[0, 1], [0, 0]], constant_values=1) @ upstream, tf.float32)
        return tf.cast(tf.matmul(upstream, matrix, transpose_b=True), tf.float32), both[:-1], both[-1]

    return tf.cast(x @ matrix, tf.float32) + bias, gradients
