"""TensorFlow, loaded quietly, and the forward pass that mirrors `policies.networks`."""

import math
import os
from typing import Any

from hrl_rollout.policies.networks import LAYER_NORM_EPSILON, Mlp

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # where it is on, as with AVX512, no log level hides its notice
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # ranks may share a GPU

import tensorflow as tf

__all__ = ["Tensor", "Tensors", "forward", "tf"]

Tensor = Any
Tensors = dict[str, Tensor]


def forward(network: Mlp, weights: Tensor, x: Tensor) -> Tensor:
    parts = tf.split(weights, [math.prod(shape) for shape in network.shapes])
    for layer in range(0, len(parts), 2):
        if layer:
            if network.layer_norm:
                x -= tf.reduce_mean(x, -1, keepdims=True)
                x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + LAYER_NORM_EPSILON)
            x = tf.nn.relu(x)
        x = x @ tf.reshape(parts[layer], network.shapes[layer]) + parts[layer + 1]
    return x
