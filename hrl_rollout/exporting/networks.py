"""One level's network as an ONNX model: observations in, and the simulator's actions or a subgoal out."""

import numpy as np

from hrl_rollout.core.task import ActionSpace
from hrl_rollout.exporting.inputs import read_observation, standardised_features
from hrl_rollout.exporting.model import Model
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.policies.networks import LAYER_NORM_EPSILON


def as_onnx(policy: NetworkPolicy, is_top: bool) -> bytes:
    model, space, child = Model(), policy.action_space, policy.child_policy
    op, notes = model.op, {"action_repeat": str(policy.task.action_repeat)}
    state, goal = read_observation(model, policy.task, None if is_top else policy.goal_space.size)
    x = standardised_features(model, policy, state, goal)
    if space.choices:
        best = op("ArgMax", _mlp(model, policy, "critic", x), axis=1, keepdims=0)
        return model.finished("action", op("Add", best, space.first), [], np.int64, notes)

    if kind := policy.options.front_end:
        mapped = _mlp(model, policy, "front", x)
        x = op("Add", x, mapped) if kind == "linear" else op("Mul", x, op("Mul", op("Sigmoid", mapped), 2.0))
    unit = op("Tanh", model.columns(_mlp(model, policy, "actor", x), range(space.size)))  # a spread may follow
    if child and (reach := policy.options.subgoal_reach):
        scaled = op("Add", model.columns(state, child.goal_space.dims), op("Mul", unit, reach))
    else:
        low, high = np.array([space.low, space.high], float)
        scaled = op("Add", op("Mul", unit, (high - low) / 2), (high + low) / 2)
    if child:
        return model.finished("next_subgoal", scaled, [space.size], np.float32, notes)
    shape = (space.size,) if space.shape is None else space.shape
    return model.finished(
        "action", op("Reshape", _legal(model, space, scaled), [-1, *shape]), shape, space.dtype, notes
    )


def _mlp(model: Model, policy: NetworkPolicy, name: str, x: str) -> str:
    network = policy.networks[name]
    ends = np.cumsum([np.prod(shape) for shape in network.shapes])
    parts = [
        part.reshape(shape) for part, shape in zip(np.split(policy.weights[name], ends), network.shapes, strict=False)
    ]
    for layer, (matrix, bias) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        if layer and network.layer_norm:
            x = model.op("LayerNormalization", x, np.ones(len(matrix)), epsilon=LAYER_NORM_EPSILON)
        x = model.op("Gemm", model.op("Relu", x) if layer else x, matrix, bias)
    return x


def _legal(model: Model, space: ActionSpace, actions: str) -> str:
    """In the simulator's type of number, and within its bounds, past which scaling may round."""
    if np.dtype(space.dtype).kind != "f":
        within = model.op("Min", model.op("Max", actions, np.ceil(space.low)), np.floor(space.high))
        return model.cast(model.op("Round", within), space.dtype)
    low, high = (model.constant(side, space.dtype) for side in (space.low, space.high))
    return model.op("Min", model.op("Max", model.cast(actions, space.dtype), low), high)
