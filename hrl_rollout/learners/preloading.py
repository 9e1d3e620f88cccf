"""Importing TensorFlow while something else keeps the main thread waiting."""

import importlib
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def loading_backend() -> Iterator[None]:
    """A failure is left for the first learner to meet again."""
    # Two threads that set warning filters for a while can leave them set, so they are put back after both.
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as thread:
        thread.submit(importlib.import_module, "hrl_rollout.learners.backend")
        yield
