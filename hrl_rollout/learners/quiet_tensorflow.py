"""TensorFlow, loaded without a word, and set to repeat its results exactly."""

import gc
import os
import sys

from hrl_rollout.learners.compile_cache import use_compile_cache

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
_thresholds = gc.get_threshold()
gc.set_threshold(0)  # another sixth goes to looking for garbage among objects that all stay
try:
    import tensorflow as tf
finally:
    gc.set_threshold(*_thresholds)
    if sys.modules[_KERAS] is None:
        del sys.modules[_KERAS]

# A GPU would round the factors of a product to 10 bits, and so learn another function than NumPy acts with.
tf.config.experimental.enable_tensor_float_32_execution(False)

__all__ = ["tf"]
