"""From the JSON that a caller sent to arrays that fit the task, or to a refusal that says why not."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hrl_rollout.core.actions import ActionSpace, Part, name_of
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import GOAL_KEYS, Task, flat, flat_size
from hrl_rollout.core.types import Array
from hrl_rollout.serving.layout import fits, has_unlike_parts
from hrl_rollout.serving.protocol import MAX_MAGNITUDE, Refusal


def read_numbers(value: object, name: str) -> Array:
    cells = np.array(value, object)  # without a dtype, one long string would widen every cell
    if not set(map(type, cells.ravel())) <= {int, float, bool}:
        raise Refusal(422, f"{name} must hold only numbers, in rows of equal length.")
    try:
        numbers = cells.astype(float)
    except OverflowError:
        numbers = np.array(2 * MAX_MAGNITUDE)
    if not np.isfinite(numbers).all():
        raise Refusal(422, f"{name} holds NaN or infinity.")
    if (np.abs(numbers) > MAX_MAGNITUDE).any():
        raise Refusal(422, f"{name} holds a number beyond ±{MAX_MAGNITUDE:g}. Rescale it.")
    return numbers


def read_number(value: object, name: str) -> float:
    number = read_numbers(value, name)
    if number.size != 1:
        raise Refusal(422, f"{name} must be one number, not {number.size}.")
    return float(number.item())


def read_observation(value: object, task: Task, part_ends: Callable[[], list[int] | None]) -> Any:
    """The observation as a Gymnasium environment would give it."""

    def read_parts(value: object, name: str, size: int = task.given_size) -> Any:
        raw = _sized(_read_tree(value, name), size, name)
        if has_unlike_parts(raw) and not fits(raw, part_ends()):
            raise Refusal(422, f"{name} is ragged. Send rows of equal length, or the parts of the environment's Tuple.")
        return raw

    if task.one_hot_from is not None:
        return _read_choice(value, "observation", task.one_hot_from, task.observation_size)
    if not task.goal_space.size:
        return read_parts(value, "observation")
    if not (isinstance(value, dict) and set(task.keys) <= value.keys()):
        if task.goal_view:
            return _read_viewed(value, task.goal_view, task.observation_size)
        raise Refusal(422, f"observation must be an object with the keys {', '.join(task.keys)}.")
    raw = {key: _read_tree(value[key], f"observation.{key}") for key in task.extra_keys}
    size = task.given_size - sum(map(flat_size, raw.values()))
    raw["observation"] = read_parts(value["observation"], "observation.observation", size)
    for key in GOAL_KEYS[1:]:
        name = f"observation.{key}"
        goal = _read_keyed(value[key], dict(task.goal_keys), name)
        raw[key] = _sized(goal, task.goal_space.size, name)
    return raw


def _read_viewed(value: object, view: GoalView, size: int) -> Any:
    """A plain environment's own observation, with the goal beside it if that comes in `info`."""
    given = None
    if view.info:
        if not (isinstance(value, dict) and {"observation", "goal"} <= value.keys()):
            raise Refusal(
                422, f"observation must be an object with the keys observation and goal, info['{view.info}']."
            )
        value, given = value["observation"], read_numbers(value["goal"], "observation.goal")
        if given.size not in (size, len(view.dims)):
            raise Refusal(422, f"observation.goal must hold {len(view.dims)} or {size} numbers, not {given.size}.")
    size += len(view.desired_dims or ())
    return view.observe(flat(_sized(_read_tree(value, "observation"), size, "observation")), given)


def _read_keyed(value: object, sizes: Mapping[str, int], name: str) -> Array:
    """A goal as the environment's own object, or already flat."""
    if not (sizes and isinstance(value, dict)):
        return read_numbers(value, name)
    if value.keys() != sizes.keys():
        raise Refusal(422, f"{name} must have the keys {', '.join(sizes)}.")
    return flat({key: _sized(read_numbers(value[key], name), size, f"{name}.{key}") for key, size in sizes.items()})


def read_action(value: object, space: ActionSpace) -> Array:
    """The action as a policy would have given it."""
    if space.choices:
        return np.array(_read_choice(value, "action", space.first, space.choices) - space.first)
    if space.parts:
        entries = [_read_part(value, part, box) for part, _, box in space.pieces]
        return np.ravel(space.from_entries(np.concatenate(entries)[None]))
    return _read_box(value, "action", space)


def _read_box(value: object, name: str, box: ActionSpace) -> Array:
    action: Array = _sized(read_numbers(value, name), box.size, name).ravel()
    if not within(action, box):
        raise Refusal(422, f"{name} must lie between {list(box.low)} and {list(box.high)}.")
    return action


def _read_part(action: Any, part: Part, box: ActionSpace) -> Array:
    name = name_of(part.path)
    for key in part.path:
        if key not in (range(len(action)) if isinstance(action, list) else action if isinstance(action, dict) else ()):
            raise Refusal(422, f"{name} is missing. Send a Dict as an object, and a Tuple as a list.")
        action = action[key]
    if not part.choices:
        return _read_box(action, name, box)
    entries = zip(_sized(read_numbers(action, name), len(part.first), name).flat, part.first, part.choices, strict=True)
    return np.array([_read_choice(entry.item(), name, first, count) for entry, first, count in entries])


def within(actions: Array, space: ActionSpace) -> bool:
    if space.choices:
        return bool(((actions >= 0) & (actions < space.choices)).all())
    slack = 1e-5 * np.maximum(np.abs(space.low), np.abs(space.high))  # bounds are rounded to single precision
    return bool(((actions >= space.low - slack) & (actions <= space.high + slack)).all())


def _read_tree(value: object, name: str) -> Any:
    """Objects stand for Dict spaces, and lists of unlike parts for Tuple spaces."""
    if isinstance(value, dict):
        if not value:
            raise Refusal(422, f"{name} is an empty object.")
        return {
            key: part if isinstance(part, str) else _read_tree(part, f"{name}.{key[:40]}")  # policies skip text
            for key, part in value.items()
        }
    if isinstance(value, list) and any(isinstance(cell, list | dict) for cell in np.array(value, object).ravel()):
        return tuple(_read_tree(part, name) for part in value)
    return read_numbers(value, name)


def _sized(raw: Any, size: int, name: str) -> Any:
    if flat_size(raw) != size:
        raise Refusal(422, f"{name} must hold {size} numbers, not {flat_size(raw)}.")
    return raw


def _read_choice(value: object, name: str, first: int, count: int) -> int:
    number = read_number(value, name)
    if not (number.is_integer() and first <= number < first + count):
        raise Refusal(422, f"{name} must be a whole number from {first} to {first + count - 1}, not {number:g}.")
    return int(number)
