"""A traced function, run by ONNX Runtime, against the function itself."""

import numpy as np
import onnxruntime
import pytest

from hrl_rollout.core.errors import UserError
from hrl_rollout.exporting.model import Model
from hrl_rollout.exporting.tracing import Traced

ROWS = np.random.default_rng(0).normal(0, 2, (30, 6)).astype(np.float32)
ROWS[:4, :2] = [[0, 0], [0, -1], [1, 0], [-1, 0]]
MASK, MATRIX = np.arange(6) % 2 == 0, np.arange(12).reshape(6, 2) / 10


def traced(function):
    model = Model()
    result = function(Traced(model, model.ids(model.input("x", [6]), (1, 6))))
    model.output("y", model.tensor(result.ids), result.shape[1:], np.float32)
    content = model.finished({})
    return onnxruntime.InferenceSession(content).run(["y"], {"x": ROWS})[0]


def each_of(*functions):
    return lambda x: np.concatenate([function(x).reshape(len(x), -1) for function in functions], -1)


def writes_through_a_view(x):
    x = x.copy()
    tail, before = x[..., 4:], x.take([4], axis=-1)
    tail -= x[..., :2]
    x[..., [0, 2]] = 7
    return np.concatenate([x, before], -1)


def fills_zeros(x):
    wider = np.zeros_like(x, np.float32)
    wider[..., 2:4] = x[..., :2]
    return wider


FUNCTIONS = {
    "waves": each_of(np.sin, np.cos, np.tanh, np.arctan, lambda x: np.tan(x / 9), lambda x: np.arcsin(x / 9)),
    "powers": each_of(np.square, lambda x: np.exp(-abs(x)), lambda x: np.log(1 + x**2), lambda x: abs(x) ** 1.5),
    "roots": each_of(lambda x: np.sqrt(abs(x)), lambda x: np.arccos(x / 9), lambda x: 2 / (1 + abs(x))),
    "rounding": each_of(np.floor, np.ceil, np.rint, np.sign, lambda x: x % 1.7, lambda x: x.astype(int)),
    "limits": each_of(lambda x: x.clip(-1, 2), lambda x: x.clip(min=0), lambda x: np.clip(x, None, 1)),
    "angles": lambda x: np.arctan2(x[..., 0:3:2], x[..., 1:4:2]),
    "comparisons": each_of(lambda x: x < 0, lambda x: x <= 0, lambda x: x > 0, lambda x: x >= 0, lambda x: x != 0),
    "logic": each_of(lambda x: (x > 0) & MASK | ~(x < 2), lambda x: (x > 0) + (x > 1), lambda x: x.astype(bool)),
    "counts": each_of(lambda x: (x > 0).sum(-1), lambda x: (x > 0) * 1.0 + (x > 1)),
    "choices": each_of(lambda x: np.where(MASK, x, -x), lambda x: np.where(x > 0, 3, x)),
    "reductions": each_of(lambda x: x.min(1), lambda x: x.max(1), lambda x: x - x.mean(-1, keepdims=True)),
    "lengths": each_of(lambda x: np.linalg.norm(x.reshape(-1, 2, 3), axis=1), lambda x: x.argmax(1)),
    "products": each_of(lambda x: x @ MATRIX, lambda x: x.dot(MATRIX[:, 0]), lambda x: x[:, :2, None] * x[:, None]),
    "moves": each_of(lambda x: np.roll(x, 1, -1), lambda x: np.stack(np.split(x, 2, -1), -1), lambda x: x[:, ::-1]),
    "padding": each_of(lambda x: np.pad(x, [(0, 0), (1, 2)]), lambda x: np.ones((len(x), 2)), fills_zeros),
    "views": writes_through_a_view,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_model_computes_what_numpy_does(name):
    np.testing.assert_allclose(traced(FUNCTIONS[name]), FUNCTIONS[name](ROWS), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (np.sort, "`np.sort`"),
        (np.sinh, "`np.sinh`"),
        (np.add.accumulate, "`np.add.accumulate`"),
        (np.asarray, "`np.asarray`"),
        (lambda x: x.argsort(), "`.argsort`"),
        (lambda x: x if x[0, 0] > 0 else -x, "an `if`"),
        (lambda x: x[x > 0], "a computed index"),
        (lambda x: np.pad(x, 1, "edge"), "`np.pad` with such arguments"),
        (lambda x: x @ x[0], "a fixed matrix"),
        (lambda x: x.astype(int) & 2, "on numbers"),
    ],
)
def test_what_cannot_be_traced_is_named(function, named):
    with pytest.raises(UserError, match=named):
        traced(function)
