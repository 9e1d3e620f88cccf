"""An ONNX model, written one operator at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hrl_rollout.core.errors import missing_extra

try:
    import onnx
except ModuleNotFoundError:
    raise missing_extra("Exporting", "export") from None

OPSET = 17  # of 2022, so that a robot's older runtime will do


class Model:
    """Values go by their names. Each has the shape (batch, width), unless a comment says otherwise."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="policy")

    def input(self, name: str, shape: Sequence[int | str], dtype: DTypeLike = np.float32) -> str:
        self._graph.input.append(_described(name, shape, dtype))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no name is a constant: int64 if it is whole, and float32 if not."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = f"{kind}_{len(self._graph.node)}"
        self._graph.node.append(onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: Any, dtype: DTypeLike | None = None) -> str:
        array = np.asarray(value, dtype or (np.int64 if np.asarray(value).dtype.kind == "i" else np.float32))
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self.op("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, x: str, which: Sequence[int]) -> str:
        return self.op("Gather", x, np.array(which, np.int64), axis=1)

    def joined(self, parts: Sequence[str]) -> str:
        return self.op("Concat", *parts, axis=1)

    def replaced(self, x: str, width: int, new: Mapping[int, str]) -> str:
        """`x` with other columns, each of shape (batch, 1), in these places."""
        order = np.arange(width)
        order[list(new)] = width + np.arange(len(new))
        return self.columns(self.joined([x, *new.values()]), order.tolist())

    def finished(self, name: str, x: str, shape: Sequence[int], dtype: DTypeLike, notes: Mapping[str, str]) -> bytes:
        """The file, with `x` as its output."""
        self._graph.node.append(onnx.helper.make_node("Identity", [x], [name]))
        self._graph.output.append(_described(name, shape, dtype))
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        model = onnx.helper.make_model_gen_version(self._graph, opset_imports=opsets, producer_name="hrl_rollout")
        onnx.helper.set_model_props(model, dict(notes))
        onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())


def _described(name: str, shape: Sequence[int | str], dtype: DTypeLike) -> Any:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, ["batch", *shape])
