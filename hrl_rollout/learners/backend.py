"""TensorFlow, loaded quietly, and the forward pass that mirrors `policies.networks`."""

import math
import os
import sys
from typing import Any

from hrl_rollout.learners.compile_cache import use_compile_cache
from hrl_rollout.policies.networks import LAYER_NORM_EPSILON, Mlp

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # where it is on, as with AVX512, no log level hides its notice
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # ranks may share a GPU
if "xla_gpu_deterministic_ops" not in (_flags := os.getenv("XLA_FLAGS", "")):
    # TensorFlow's enable_op_determinism sets this too, but also makes a user's unseeded random ops raise.
    os.environ["XLA_FLAGS"] = f"{_flags} --xla_gpu_deterministic_ops=true".strip()
use_compile_cache()

# TensorFlow would load Keras, a quarter of its time, unless that fails. `tf.keras` still loads it when it is used.
_KERAS = "keras.src.optimizers"
sys.modules.setdefault(_KERAS, None)  # type: ignore[arg-type]
try:
    import tensorflow as tf
finally:
    if sys.modules[_KERAS] is None:
        del sys.modules[_KERAS]

# A GPU would round the factors of a product to 10 bits, and so learn another function than NumPy acts with.
tf.config.experimental.enable_tensor_float_32_execution(False)

__all__ = ["Tensor", "Tensors", "forward", "tf"]

Tensor = Any
Tensors = dict[str, Tensor]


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
