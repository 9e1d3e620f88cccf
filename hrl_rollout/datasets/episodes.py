"""Episodes one by one, as Minari and `collect` have them, joined into the arrays that a file would hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS, SUCCESS_KEYS, Task
from hrl_rollout.core.types import Array

Steps = Mapping[str, Any]
"""One episode, under the names of Minari's `EpisodeBuffer`. Observations and infos have one more row than the rest."""


def joined(episodes: Iterable[Steps], task: Task, info_keys: Sequence[str]) -> dict[str, Array]:
    """As OGBench's loader expects them, with further keys for what that format leaves out."""
    parts = defaultdict[str, list[Array]](list)
    for steps in episodes:
        for name, column in as_arrays(steps, task, info_keys).items():
            parts[name].append(column)
    if not parts:
        raise UserError("it has no episodes.")
    for name in [name for name in parts if len(parts[name]) < len(parts["actions"])]:
        if name != "successes":  # which can be judged from the goals
            raise UserError(f"only some of its episodes hold {name}.")
        del parts[name]
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}


def as_arrays(steps: Steps, task: Task, info_keys: Sequence[str]) -> dict[str, Array]:
    """Of one episode. The last row is only a next state."""
    infos, rows = steps["infos"] or {}, np.arange(len(steps["rewards"]) + 1)
    stepped = {name: _flat(steps[name]) for name in ("actions", "rewards")}
    stepped |= {f"infos/{key}": _flat(infos[key])[-rows[-1] :] for key in info_keys if key in infos}  # less the reset's
    padded = {name: np.concatenate([column, np.zeros_like(column[:1])]) for name, column in stepped.items()}
    last_step = rows == rows[-2]
    flags = {"terminals": rows == rows[-1], "terminations": last_step & bool(steps["terminations"][-1])}
    if said := [infos[key][-1] for key in SUCCESS_KEYS if key in infos]:
        flags["successes"] = last_step & np.all(said[0])
    return _observed(steps["observations"], task) | padded | flags


def _observed(observations: Any, task: Task) -> dict[str, Array]:
    if not (task.keys and isinstance(observations, Mapping) and set(GOAL_KEYS) <= set(observations)):
        return {"observations": _flat(observations)}
    *own, achieved, desired = (observations[key] for key in task.keys)
    return {"observations": _flat(tuple(own)), "achieved_goals": _flat(achieved), "desired_goals": _flat(desired)}


def _flat(values: Any) -> Array:
    """Nested columns as one (rows, width) array, in the order of `Task.flatten`."""
    if isinstance(values, Mapping):
        values = tuple(values[key] for key in sorted(values))
    if isinstance(values, tuple):
        return np.concatenate([_flat(part) for part in values], axis=1)
    return np.asarray(values, np.float32).reshape(len(values), -1)
