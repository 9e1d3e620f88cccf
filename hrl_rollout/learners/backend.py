"""TensorFlow for the learners. It loads on first use, so that reading a config or loading a run does without it."""

import importlib
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from hrl_rollout.policies.networks import Mlp, Operations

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


def forward(network: Mlp, weights: Tensor, x: Tensor) -> Tensor:
    def split(flat: Tensor, parts: Sequence[slice]) -> Tensor:  # its gradient is one vector, not a padded one per part
        return tf.split(flat, [part.stop - part.start for part in parts])

    return network(weights, x, Operations(split, tf.reshape, tf.matmul, tf.reduce_mean, tf.sqrt, tf.nn.relu))
