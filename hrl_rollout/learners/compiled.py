"""A function of NumPy arrays that XLA compiles."""

from collections.abc import Callable
from typing import Any

from hrl_rollout.learners.backend import tf
from hrl_rollout.learners.compile_cache import clear_compile_cache


class Compiled:
    """Takes and returns nests of arrays, and is traced once for each set of shapes.

    Calling a `tf.function` checks and converts each array in Python, which slows a call of small updates by 7%. So the
    graph is called by its private name.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._graphs: dict[str, Any] = {}

    @property
    def traces(self) -> int:
        return len(self._graphs)

    def __call__(self, *arguments: Any) -> Any:
        shapes = str(tf.nest.map_structure(lambda array: (array.shape, array.dtype.char), arguments))
        if shapes in self._graphs:
            return _run(self._graphs[shapes], arguments)
        try:
            return _run(self._trace(shapes, arguments), arguments)
        except tf.errors.OpError:  # a damaged entry in the cache raises one that does not say so
            clear_compile_cache()
            return _run(self._trace(shapes, arguments), arguments)

    def _trace(self, shapes: str, arguments: Any) -> Any:
        specs = tf.nest.map_structure(lambda array: tf.TensorSpec(array.shape, array.dtype), arguments)
        function = tf.function(self._function, jit_compile=True, autograph=False)
        self._graphs[shapes] = function.get_concrete_function(*specs)
        return self._graphs[shapes]


def _run(graph: Any, arguments: Any) -> Any:
    results = graph.inference_fn.call_flat(*map(tf.constant, tf.nest.flatten(arguments)), *graph.captured_inputs)
    return tf.nest.pack_sequence_as(graph.structured_outputs, [result.numpy() for result in results])
