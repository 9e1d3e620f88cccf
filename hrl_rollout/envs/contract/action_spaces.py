"""From a Gymnasium action space to the one that policies act in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.actions import ActionSpace, Part, Path, name_of
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array

MOST_CHOICES = 10_000  # of all entries together; an actor has an output for each


def read_action_space(space: Any) -> ActionSpace:
    if isinstance(space, spaces.Discrete):
        return ActionSpace(choices=int(space.n), first=int(space.start))
    parts, lows, highs = zip(*_parts(space, ()), strict=True)
    if (choices := sum(sum(part.choices) for part in parts)) > MOST_CHOICES:
        raise UserError(
            f"The parts of an action have {choices:,} choices, and {MOST_CHOICES:,} is the most. Make a Box of those "
            "that are amounts."
        )
    low, high = (
        [bound for part, own in zip(parts, side, strict=True) for bound in own or [sign] * sum(part.widths)]
        for side, sign in ((lows, -1), (highs, 1))
    )
    if isinstance(space, spaces.Box):
        shape = None if len(space.shape) == 1 else space.shape
        return ActionSpace(low=tuple(low), high=tuple(high), shape=shape, dtype=str(space.dtype))
    return ActionSpace(low=tuple(low), high=tuple(high), parts=parts)


def declared_bounds(space: Any) -> tuple[Array, Array]:
    if isinstance(space, spaces.Box):
        return space.low, space.high
    first = np.broadcast_to(getattr(space, "start", 0), space.shape)
    if isinstance(space, spaces.MultiBinary):
        return first, first + 1
    return first, first + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1


def _parts(space: Any, path: Path) -> Iterator[tuple[Part, list[float], list[float]]]:
    """Each with its bounds, if it is continuous."""
    described = {"path": path, "shape": space.shape, "dtype": str(space.dtype)}
    if isinstance(space, spaces.Tuple) and len(space):
        for index, inner in enumerate(space):
            yield from _parts(inner, (*path, index))
    elif isinstance(space, spaces.Dict) and {type(key) for key in space} == {str}:
        for key in sorted(space):
            yield from _parts(space[key], (*path, key))
    elif isinstance(space, spaces.Box) and space.is_bounded():
        yield Part(**described), space.low.ravel().tolist(), space.high.ravel().tolist()
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        first, last = (np.ravel(bound).astype(np.int64) for bound in declared_bounds(space))
        yield Part(**described, choices=tuple((last - first + 1).tolist()), first=tuple(first.tolist())), [], []
    else:
        raise UserError(
            "Actions must be Discrete, MultiDiscrete, MultiBinary, a Box with finite bounds, or a Tuple or Dict of "
            f"those with text for keys, and {name_of(path)} is {space}. Wrap the environment."
        )
