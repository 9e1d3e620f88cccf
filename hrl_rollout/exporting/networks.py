"""One level's network as an ONNX model: observations in, and the simulator's actions or a subgoal out."""

import copy
from typing import Any

import numpy as np

from hrl_rollout.core.actions import ActionSpace, Part, name_of
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.policy import Exploration, Policy
from hrl_rollout.core.sensing.layout import Entry
from hrl_rollout.core.task import GOAL_KEYS, Task
from hrl_rollout.exporting.model import Model
from hrl_rollout.exporting.tracing import Traced
from hrl_rollout.rollout.past import as_pushes, past_after

_OBSERVATION, _ACHIEVED, _DESIRED = GOAL_KEYS


def as_onnx(policy: Policy, is_top: bool) -> bytes:
    """Below the top, the goal is an input of its own, `subgoal`."""
    model, space, task, policy = Model(), policy.action_space, policy.task, copy.copy(policy)
    policy.exploration = Exploration()  # a user's might not be traceable, and has nothing to add
    state, goal = _perceived(model, policy, is_top)
    goal = task.goal_space.centred(goal) if is_top else _input(model, "subgoal", policy.goal_space.plain.size)
    state = _with_past(model, task, state) if task.history else state
    actions = state.like(state.ids_of(policy.greedy(state, goal).actions))
    if policy.child_policy:
        model.output("next_subgoal", model.tensor(actions.ids), [space.size], np.float32)
    elif space.choices:
        _choice_output(model, Part(path=(), shape=(), dtype="int64", first=(space.first,)), actions)
    elif not space.parts:
        _box_output(model, "action", space, actions)
    for part, own, box in space.pieces:
        if part.choices:
            _choice_output(model, part, part.chosen(actions[None, own]))
        else:
            _box_output(model, name_of(part.path), box, actions[own])
    if task.history and not policy.child_policy:
        memory = np.concatenate([np.ones(1), state, as_pushes(task, actions[None])[0]])
        model.output("next_memory", model.tensor(state.ids_of(memory)), memory.shape, np.float32)
    return model.finished({"action_repeat": str(task.action_repeat)})


def _choice_output(model: Model, part: Part, chosen: Any) -> None:
    numbers = model.op("Add", model.cast(model.tensor(chosen.ids), np.int64), part.first)
    model.output(name_of(part.path), model.cast(numbers, part.dtype), part.shape, part.dtype)


def _box_output(model: Model, name: str, box: ActionSpace, actions: Any) -> None:
    shape = (box.size,) if box.shape is None else box.shape
    model.output(name, _legal(model, box, model.tensor(actions.ids)), shape, box.dtype)


def state_as_onnx(top: Policy) -> bytes:
    """From an observation to the state that every level acts on."""
    state, _ = _perceived(model := Model(), top, with_goal=False)
    model.output("state", model.tensor(state.ids), state.shape, np.float32)
    return model.finished({})


def _perceived(model: Model, policy: Policy, with_goal: bool) -> tuple[Any, Any]:
    state, goal = _observed(model, policy.task, with_goal)
    return policy.levels()[-1].estimated(state[None])[0] if policy.task.layout.privileged else state, goal


def _entry(model: Model, entry: Entry) -> Any:
    """A picture has its own shape, and a privileged entry no input."""
    if entry.privileged:
        return np.zeros(entry.size, np.float32)
    given = model.input(entry.name, entry.shape if entry.picture else [entry.size])
    return _traced(model, model.op("Flatten", given), entry.size)


def _traced(model: Model, tensor: str, width: int) -> Any:
    return Traced(model, model.ids(tensor, (width,)))


def _input(model: Model, name: str, width: int) -> Any:
    return _traced(model, model.input(name, [width]), width)


def _observed(model: Model, task: Task, with_goal: bool) -> tuple[Any, Any]:
    """Declare the inputs, and return (state, desired goal) as `Task.flatten` would find them in one observation."""
    size, goal_size, goal = task.observation_size, task.goal_space.size, np.zeros(0, np.float32)
    if task.one_hot_from is not None:
        number = model.cast(model.op("Unsqueeze", model.input(_OBSERVATION, [], np.int64), [1]), np.float32)
        return np.arange(size) == _traced(model, number, 1) - task.one_hot_from, goal
    if view := task.goal_view:
        flat = _input(model, _OBSERVATION, size + len(view.desired_dims or ()))
        observation, achieved, goal = view.observe(flat, np.zeros(goal_size)).values()
        if view.info and with_goal:
            goal = _given_goal(model, view, len(flat))
        return np.concatenate([observation, achieved]), goal
    if task.layout.depth or task.layout.privileged:
        given = np.concatenate([_entry(model, entry) for entry in task.layout.entries])
        state = np.concatenate([task.layout.arranged(given[None, : task.given_size])[0], given[task.given_size :]])
        return state, _input(model, _DESIRED, goal_size) if with_goal and goal_size else goal
    if not goal_size:
        return _input(model, _OBSERVATION, size), goal
    # Of several entries, the task knows only their widths' sum.
    parts = [model.input(key, [f"{key}_size" if task.extra_keys else size]) for key in task.keys[:-2]]
    joined = model.op("Concat", *parts, model.input(_ACHIEVED, [goal_size]), axis=1)
    return _traced(model, joined, task.sensed_size), _input(model, _DESIRED, goal_size) if with_goal else goal


def _with_past(model: Model, task: Task, sensed: Any) -> Any:
    """The input `memory` is [1, the last state, its action], or zeros at an episode's start."""
    memory = _input(model, "memory", 1 + task.state_size + (task.actions.choices or task.actions.size))
    begun, state, pushes = np.split(memory, [1, 1 + task.state_size])
    return np.concatenate([sensed, begun * past_after(task, state, pushes, sensed)])


def _given_goal(model: Model, view: GoalView, width: int) -> Any:
    """A goal in `info` may be a whole observation, and only the running model sees whether it is."""
    given = model.input("goal", ["goal_size"])
    whole = model.op("Equal", model.op("Shape", given, start=1), [width])
    dims = model.op("Where", whole, view.dims, np.arange(len(view.dims)))
    return _traced(model, model.op("Gather", given, dims, axis=1), len(view.dims))


def _legal(model: Model, space: ActionSpace, actions: str) -> str:
    """In the simulator's type of number, and within its bounds, past which scaling may round."""
    if np.dtype(space.dtype).kind != "f":
        within = model.op("Min", model.op("Max", actions, np.ceil(space.low)), np.floor(space.high))
        return model.cast(model.op("Round", within), space.dtype)
    low, high = (model.constant(side, space.dtype) for side in (space.low, space.high))
    return model.op("Min", model.op("Max", model.cast(actions, space.dtype), low), high)
