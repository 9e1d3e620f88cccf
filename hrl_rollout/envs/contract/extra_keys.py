"""Which further entries of a goal task's observation policies see."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.task import flat
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls

NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def informs(key: str, space: Any, starts: Sequence[Any]) -> bool:
    """Whether an entry holds numbers of its own, as far as some first observations tell."""
    if not numbers_in(space) or fault_in(key, space, starts):
        return False
    return not (starts and _follows_the_goal(key, starts))


def fault_in(key: str, space: Any, observations: Sequence[Any]) -> str | None:
    """What is wrong with an entry that policies would see otherwise."""
    if not (size := numbers_in(space)):
        return None
    if any(key not in raw for raw in observations):
        return "is in the observation space, but not in every observation"
    values = [flat(raw[key]) for raw in observations]
    if any(len(value) != size for value in values):
        return "has another size than its space"
    return None if np.isfinite(values).all() else "holds NaN or infinity"


def numbers_in(space: Any) -> int:
    """Text does not count."""
    return sum(math.prod(part.shape or ()) for part in calls.leaves(space) if isinstance(part, NUMERIC))


def _follows_the_goal(key: str, starts: Sequence[Any]) -> bool:
    """The desired goal, or the way to it, in any units. Hindsight would leave that pointing at the old goal."""
    values, achieved, desired = (
        np.array([flat(raw[name]) for raw in starts]) for name in (key, "achieved_goal", "desired_goal")
    )
    if np.array_equal(values, desired):
        return True
    if not np.ptp(desired, axis=0).any():  # the way to it is then no more than a position
        return False
    distance = np.linalg.norm(way := desired - achieved, axis=1, keepdims=True)
    known = np.hstack([np.hstack([desired, way])[:, np.tile(np.ptp(desired, axis=0) > 0, 2)], distance])
    known = np.hstack([known, way / np.maximum(distance, 1e-30)])
    correlations = _standard(values).T @ _standard(known)  # (varying values, varying known)
    return bool(correlations.size and (np.abs(correlations).max(1) > 1 - 1e-6).all())


def _standard(table: Array) -> Array:
    """The columns that vary, centred and of norm 1."""
    centred = (table - table.mean(0))[:, np.ptp(table, axis=0) > 0]
    return np.asarray(centred / np.linalg.norm(centred, axis=0))
