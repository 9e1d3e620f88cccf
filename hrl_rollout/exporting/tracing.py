"""An array that writes the NumPy calls made on it into an ONNX model.

It stands for one row, and the model does the same to each row of a batch. It holds the model's `id` of each entry in
place of its value. So NumPy itself does all indexing and joining, views included, and only arithmetic needs operators.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.exporting.model import Model


class Traced(NDArrayOperatorsMixin):
    """The model computes in float32 whatever `dtype` says, with 1 for true and 0 for false."""

    def __init__(self, model: Model, ids: Array, dtype: DTypeLike = np.float32) -> None:
        self.model, self.ids, self.dtype = model, np.asarray(ids), np.dtype(dtype)
        self.shape, self.ndim, self.size = self.ids.shape, self.ids.ndim, self.ids.size

    def like(self, ids: Array, dtype: DTypeLike | None = None) -> Any:
        """Other entries of the same model. Where there are none, a plain array will do."""
        dtype = dtype or self.dtype
        return Traced(self.model, ids, dtype) if ids.size else np.zeros(ids.shape, dtype)

    def ids_of(self, x: Any) -> Array:
        return x.ids if isinstance(x, Traced) else self.model.constant_ids(np.asarray(x, np.float32))

    def reshape(self, *shape: Any) -> Any:
        return self.like(self.ids.reshape(*shape))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        return self.like(self.ids[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.ids[index] = self.ids_of(value.astype(self.dtype) if hasattr(value, "dtype") else value)

    def __getattr__(self, name: str) -> Any:
        """A method is the function of its name."""
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(getattr(np, name), self) if getattr(np, name, None) in _FUNCTIONS else _refuse(f"`.{name}`")

    def __bool__(self) -> NoReturn:
        _refuse("an `if` on an array, for which there is `np.where`")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse("`np.array`, `np.asarray`, an array of its own to write into, or a computed index")

    __float__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = (), **kwargs: Any) -> Any:
        if method != "__call__":
            _refuse(f"`np.{ufunc.__name__}.{method}`")
        result = self.__array_function__(ufunc, (), inputs, kwargs)
        if ufunc is not np.matmul:  # the type is NumPy's to say: the sum of two truths is a truth
            result = result.astype(ufunc(*(np.ones((), _dtype(each)) for each in inputs)).dtype)
        for target in out:
            target[...] = result
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in _FUNCTIONS:
            _refuse(f"`np.{function.__name__}`")
        try:
            return _FUNCTIONS[function](*args, **kwargs)
        except TypeError:
            _refuse(f"`np.{function.__name__}` with such arguments")


def _refuse(what: str) -> NoReturn:
    raise UserError(
        f"Cannot export a feature that uses {what}. Write it with the operations that docs/export.md lists, "
        "or use `hrl-rollout serve`."
    )


def _dtype(x: Any) -> Any:
    return x.dtype if isinstance(x, Traced) else np.asarray(x).dtype


def _first_traced(arrays: Any) -> Traced:
    return next(each for each in arrays if isinstance(each, Traced))


def _elementwise(kind: str, *inputs: Any) -> Any:
    first, shape = _first_traced(inputs), np.broadcast_shapes(*map(np.shape, inputs))
    model, wide = first.model, (np.broadcast_to(each, shape) for each in inputs)
    names = [model.tensor(x.ids) if isinstance(x, Traced) else model.constant(x.ravel(), np.float32) for x in wide]
    if kind == "Where":
        names[0] = model.cast(names[0], bool)
    return first.like(model.ids(model.cast(model.op(kind, *names), np.float32), shape), np.float32)


def _along_rows(x: Traced, operator: Callable[[str], str], *width: int) -> Any:
    """(..., n) to (..., *width), by an operator that takes a matrix of n columns."""
    model = x.model
    result = model.cast(operator(model.op("Reshape", model.tensor(x.ids), [-1, x.shape[-1]])), np.float32)
    shape = (*x.shape[:-1], *width)
    return x.like(model.ids(model.op("Reshape", result, [-1, np.prod(shape, dtype=int)]), shape), np.float32)


def _reduced(kind: str, x: Traced, axis: int | None = None, *, keepdims: bool = False) -> Any:
    rows = x.reshape(-1) if axis is None else x.moveaxis(axis, -1)
    result = _along_rows(rows, partial(x.model.reduced, kind))
    return result.reshape(x.ids.sum(axis, keepdims=keepdims).shape)


def _product(x: Traced, matrix: Any) -> Any:
    if isinstance(matrix, Traced) or np.ndim(matrix) > 2:
        _refuse("a matrix product, other than with a fixed matrix on the right")
    return _along_rows(x, lambda rows: x.model.op("MatMul", rows, np.float32(matrix)), *np.shape(matrix)[1:])


def _rearranged(function: Any, x: Traced, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(x, Traced):
        _refuse("a computed index")
    ids = function(x.ids, *args, **kwargs)
    return [x.like(part) for part in ids] if isinstance(ids, list) else x.like(ids)


def _joined(function: Any, parts: Any, *args: Any, dtype: DTypeLike | None = None, **kwargs: Any) -> Any:
    first = _first_traced(parts)
    joined = function([first.ids_of(part) for part in parts], *args, **kwargs)
    return first.like(joined, dtype or np.result_type(*map(_dtype, parts)))


def _converted(x: Traced, dtype: DTypeLike) -> Any:
    kind = np.dtype(dtype).kind
    if kind == "b" and x.dtype.kind != kind:
        x = _elementwise("Abs", _elementwise("Sign", x))
    elif kind in "iu" and x.dtype.kind == "f":
        x = _elementwise("Mul", np.sign(x), np.floor(np.abs(x)))
    return x.like(x.ids.copy(), dtype)


def _logical(function: np.ufunc, *inputs: Any) -> Any:
    if any(_dtype(each).kind != "b" for each in inputs):
        _refuse("`&`, `|` or `~` on numbers")
    return function(*inputs)


def _clipped(x: Any, min: Any = None, max: Any = None) -> Any:
    return np.minimum(np.maximum(x, -np.inf if min is None else min), np.inf if max is None else max)


def _arctan2(y: Any, x: Any) -> Any:
    behind = np.where(x < 0, np.where(y < 0, -np.pi, np.pi), 0)
    return np.where(x == 0, np.sign(y) * np.pi / 2, np.arctan(y / x) + behind)


# By the name of NumPy's function. The first are those that ONNX spells alike, as Sqrt for sqrt.
_ALIKE = "add sqrt exp log tanh abs sign sin cos tan floor ceil where less greater equal".split()
_OPERATORS = {name: name.capitalize() for name in _ALIKE}
_OPERATORS |= {"subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg", "power": "Pow"}
_OPERATORS |= {"arcsin": "Asin", "arccos": "Acos", "arctan": "Atan", "rint": "Round"}
_OPERATORS |= {"minimum": "Min", "maximum": "Max", "less_equal": "LessOrEqual", "greater_equal": "GreaterOrEqual"}
_REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "min": "ReduceMin", "max": "ReduceMax", "argmax": "ArgMax"}
_REARRANGING = "take delete split copy reshape ravel squeeze expand_dims moveaxis broadcast_to repeat tile roll".split()

_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): partial(_elementwise, kind) for name, kind in _OPERATORS.items()},
    **{getattr(np, name): partial(_reduced, kind) for name, kind in _REDUCTIONS.items()},
    **{getattr(np, name): partial(_rearranged, getattr(np, name)) for name in _REARRANGING},
    np.concatenate: partial(_joined, np.concatenate),
    np.stack: partial(_joined, np.stack),
    np.pad: lambda x, pad_width: x.like(np.pad(x.ids, pad_width, constant_values=x.ids_of(0))),
    np.zeros_like: lambda x, dtype=None: x.like(x.ids_of(np.zeros(x.shape)), dtype),
    np.shape: lambda x: x.shape,
    np.astype: _converted,
    np.dot: _product,
    np.matmul: _product,
    np.linalg.norm: lambda x, *, axis=None, keepdims=False: _reduced("ReduceL2", x, axis, keepdims=keepdims),
    np.arctan2: _arctan2,
    np.square: lambda x: x * x,
    np.remainder: lambda x, y: x - np.floor(x / y) * y,
    np.clip: _clipped,
    np.not_equal: lambda x, y: ~(x == y),
    np.invert: lambda x: _logical(np.equal, x, False),
    np.bitwise_and: partial(_logical, np.minimum),
    np.bitwise_or: partial(_logical, np.maximum),
}
