"""From raw observations to a network's inputs: `Task.split` and `NetworkPolicy.features`, as ONNX operators."""

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import GOAL_KEYS, Task
from hrl_rollout.exporting.model import Model
from hrl_rollout.policies.body_frame import BodyFrame
from hrl_rollout.policies.network_policy import NetworkPolicy

_OBSERVATION, _ACHIEVED, _DESIRED = GOAL_KEYS
_CLIPPED_AT = 5.0  # standard deviations


def read_observation(model: Model, task: Task, subgoal_size: int | None) -> tuple[str, str | None]:
    """Declare the inputs, and return (state, goal). Below the top, the goal is an input of its own, `subgoal`."""
    view, size, goal = task.goal_view, task.observation_size, None
    if task.one_hot_from is not None:
        number = model.op("Unsqueeze", model.input(_OBSERVATION, [], np.int64), [1])
        state = model.cast(model.op("Equal", number, np.arange(size) + task.one_hot_from), np.float32)
    elif view:
        width = size + len(view.desired_dims or ())
        flat = model.input(_OBSERVATION, [width])
        state = model.columns(
            flat, [*(dim for dim in range(width) if dim not in (view.desired_dims or ())), *view.dims]
        )
        goal = None if subgoal_size else _viewed_goal(model, view, flat, width)
    elif task.goal_space.size:
        # Of several entries, the task knows only their widths' sum.
        parts = [model.input(key, [f"{key}_size" if task.extra_keys else size]) for key in task.keys[:-2]]
        state = model.joined([*parts, model.input(_ACHIEVED, [task.goal_space.size])])
        goal = None if subgoal_size else model.input(_DESIRED, [task.goal_space.size])
        if goal and task.goal_space.centre:
            goal = model.op("Add", goal, task.goal_space.centre)
    else:
        state = model.input(_OBSERVATION, [size])
    return state, model.input("subgoal", [subgoal_size]) if subgoal_size else goal


def standardised_features(model: Model, policy: NetworkPolicy, state: str, goal: str | None) -> str:
    centred = model.op("Sub", _features(model, policy, state, goal), policy.normaliser.mean)
    return model.op("Clip", model.op("Mul", centred, policy.normaliser.scale), -_CLIPPED_AT, _CLIPPED_AT)


def _viewed_goal(model: Model, view: GoalView, flat: str, width: int) -> str:
    if view.desired_dims:
        return model.columns(flat, view.desired_dims)
    if view.value:
        return model.op("Expand", [view.value], model.op("Shape", model.columns(flat, view.dims)))
    given = model.input("goal", ["goal_size"])
    whole = model.op("Equal", model.op("Shape", given, start=1), [width])
    return model.op("Gather", given, model.op("Where", whole, view.dims, np.arange(len(view.dims))), axis=1)


def _features(model: Model, policy: NetworkPolicy, state: str, goal: str | None) -> str:
    options, space, task, op = policy.options, policy.goal_space, policy.task, model.op
    observed = range(*(options.observation_range or (0, task.observation_size)))
    if goal is None:
        return model.columns(state, observed)
    achieved = model.columns(state, space.dims)
    offset = _offset(model, space, achieved, goal)
    if options.max_offset:
        length = op("ReduceL2", offset, axes=[1])
        offset = op("Div", offset, op("Max", op("Div", length, options.max_offset), 1.0))
    if options.body_frame:
        state, offset = _turned(model, options.body_frame, state, task.state_size, offset, space.size)
    parts = [model.columns(state, observed), offset] if observed else [offset]
    if options.close_up:
        parts.append(op("Tanh", op("Div", offset, options.close_up)))
    if options.see_goal:
        parts.append(goal)
        if space.angles:
            parts += [op(wave, model.columns(goal, space.angles)) for wave in ("Sin", "Cos")]
    if options.octaves:
        span = np.maximum(np.subtract(space.high, space.low, dtype=np.float32), 1e-8)
        phase = op("Mul", model.joined([op("Div", achieved, span), op("Div", goal, span)]), 2 * np.pi)
        for octave in range(options.octaves):
            scaled = op("Mul", phase, 2.0**octave)
            parts += [op("Sin", scaled), op("Cos", scaled)]
    return model.joined(parts)


def _offset(model: Model, space: GoalSpace, achieved: str, goal: str) -> str:
    op = model.op
    offset = op("Sub", goal, achieved)
    if not space.angles:
        return offset
    shifted = op("Add", offset, np.pi)
    turns = op("Mul", op("Floor", op("Div", shifted, 2 * np.pi)), 2 * np.pi)
    is_angle = model.constant(np.isin(np.arange(space.size), space.angles), bool)
    return op("Where", is_angle, op("Sub", op("Sub", shifted, turns), np.pi), offset)


def _turned(model: Model, frame: BodyFrame, state: str, width: int, offset: str, size: int) -> tuple[str, str]:
    """ONNX has no arctan2, and none is needed: half the heading's cosine and sine are the quaternion's w and z."""
    op, at = model.op, frame.orientation
    length = op("ReduceL2", model.columns(state, [at, at + 3]), axes=[1])
    has_heading = op("Greater", length, 0.0)
    cos = op("Where", has_heading, op("Div", model.columns(state, [at]), length), 1.0)
    sin = op("Where", has_heading, op("Div", model.columns(state, [at + 3]), length), 0.0)
    whole = op("Sub", op("Mul", cos, cos), op("Mul", sin, sin)), op("Mul", op("Mul", cos, sin), 2.0)

    def back(values: str, count: int, first: int, second: int, cos: str, sin: str) -> str:
        x, y = model.columns(values, [first]), model.columns(values, [second])
        new_x, new_y = op("Add", op("Mul", cos, x), op("Mul", sin, y)), op("Sub", op("Mul", cos, y), op("Mul", sin, x))
        return model.replaced(values, count, {first: new_x, second: new_y})

    state = back(back(state, width, at, at + 3, cos, sin), width, at + 1, at + 2, cos, sin)
    for first in frame.vectors:
        state = back(state, width, first, first + 1, *whole)
    return state, back(offset, size, 0, 1, *whole)
