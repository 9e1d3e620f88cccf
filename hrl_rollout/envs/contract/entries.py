"""The arrays in an observation space, and which of them are pictures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.sensing.layout import Entry, Layout
from hrl_rollout.core.sensing.pictures import Picture
from hrl_rollout.core.task import Task, flat_size
from hrl_rollout.envs.contract.extra_keys import NUMERIC

_SHORTEST_SIDE = 16  # pixels; a smaller grid, such as MiniGrid's, is better seen cell by cell

Path = tuple[str | int, ...]


def layout_of(space: Any, keys: Sequence[str] = ()) -> Layout:
    """`keys` are the entries of a goal task's state, the last being its achieved goal."""
    parts = [part for key in keys for part in simple_spaces(space[key], (key,))] if keys else simple_spaces(space)
    entries = []
    for path, part in parts:
        is_goal = bool(keys) and path[0] == keys[-1]
        shape: Any = part.shape if isinstance(part, NUMERIC) else (flat_size(part.sample()),)
        entries.append(Entry(path=path, shape=shape, picture=None if is_goal else _picture(part), is_goal=is_goal))
    return Layout(entries=tuple(entry for entry in entries if entry.size))


def simple_spaces(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Those in a nested one, in the order of flattening, each with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts: dict[Any, Any] = dict(space.items() if isinstance(space, spaces.Dict) else enumerate(space))
        for key in sorted(parts):
            yield from simple_spaces(parts[key], (*path, key))
    else:
        yield path, space


def with_inputs_of(trained: Task, task: Task) -> Task:
    """`task` for a policy of `trained`: with the further entries that it saw, and pictures only if it saw them so."""
    if not task.layout.entries:
        return task
    kept = tuple(key for key in task.extra_keys if key in trained.extra_keys)
    entries = [
        entry if trained.layout.entries else entry.model_copy(update={"picture": None})
        for entry in task.layout.entries
        if not any(entry.path[:1] == (key,) for key in {*task.extra_keys} - {*kept})
    ]
    layout = Layout(entries=tuple(entries)).hiding(trained.layout.privileged)
    size = layout.pictures.stop
    space = GoalSpace.parse(task.goal_space.model_dump() | {"dims": range(size, size + task.goal_space.size)})
    return task.model_copy(update={"observation_size": size, "extra_keys": kept, "goal_space": space, "layout": layout})


def _picture(space: Any) -> Picture | None:
    """Bytes, or numbers from 0 to 1 or to 255, with two long axes side by side and perhaps a short one at each end."""
    if not (isinstance(space, spaces.Box) and 2 <= len(space.shape) <= 4):
        return None
    brightest, shape = float(space.high.max()), space.shape
    if not (brightest and (space.dtype == np.uint8 or (brightest in (1, 255) and not space.low.any()))):
        return None
    if len(shape) == 2 or (len(shape) == 3 and shape[0] < shape[2]):
        shape = (*shape, 1)
    planes, height, width, channels = (1, *shape)[-4:]
    if min(height, width) < max(_SHORTEST_SIDE, channels, planes):
        return None
    return Picture(planes=planes, height=height, width=width, channels=channels, brightest=brightest)
