"""An ONNX model, written one operator at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hrl_rollout.core.errors import missing_extra
from hrl_rollout.core.types import Array

try:
    import onnx
except ModuleNotFoundError:
    raise missing_extra("Exporting", "export") from None

OPSET = 17  # of 2022, so that a robot's older runtime will do
_IDS_PER_TENSOR = 2**32


class Model:
    """Tensors go by their names, and most have the shape (batch, width). An `id` is one column of one tensor."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="policy")
        self._numbered: list[tuple[str, Array]] = []  # tensors, and the ids of their columns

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

    def reduced(self, kind: str, x: str) -> str:
        """Over each row. These operators differ in how they are told so."""
        if kind == "ReduceSum":
            return self.op(kind, x, [1])
        return self.op(kind, x, axis=1) if kind == "ArgMax" else self.op(kind, x, axes=[1])

    def ids(self, tensor: str, shape: Sequence[int]) -> Array:
        """Of a float32 tensor's columns, arranged in this shape."""
        ids = len(self._numbered) * _IDS_PER_TENSOR + np.arange(math.prod(shape))
        self._numbered.append((tensor, ids))
        return ids.reshape(shape).copy()

    def constant_ids(self, values: Array) -> Array:
        """Of columns that hold these values in every row of the batch."""
        if not values.size:
            return np.zeros(values.shape, np.int64)
        column = self.op("Concat", self.op("Shape", self._graph.input[0].name, end=1), [1], axis=0)
        return self.ids(self.op("Expand", values.ravel(), column), values.shape)

    def tensor(self, ids: Array) -> str:
        """One that has these columns."""
        names, held = zip(*(self._numbered[number] for number in np.unique(ids // _IDS_PER_TENSOR)), strict=True)
        if np.array_equal(ids.ravel(), held[0]):
            return str(names[0])
        return self.op(
            "Gather", self.op("Concat", *names, axis=1), np.concatenate(held).searchsorted(ids.ravel()), axis=1
        )

    def output(self, name: str, x: str, shape: Sequence[int], dtype: DTypeLike) -> None:
        self._graph.node.append(onnx.helper.make_node("Reshape", [x, self.constant([-1, *shape])], [name]))
        self._graph.output.append(_described(name, shape, dtype))

    def finished(self, notes: Mapping[str, str]) -> bytes:
        """The file."""
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        model = onnx.helper.make_model_gen_version(self._graph, opset_imports=opsets, producer_name="hrl_rollout")
        onnx.helper.set_model_props(model, dict(notes))
        onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())


def _described(name: str, shape: Sequence[int | str], dtype: DTypeLike) -> Any:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, ["batch", *shape])
