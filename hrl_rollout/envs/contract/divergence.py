"""MuJoCo resets a simulation that has diverged, and the episode would go on from another state."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import GymEnv

_DEPTH = 3  # the mazes keep their simulation one object further in, and dm_control two


class DivergenceWatch:
    """Make one after each reset, at which an environment may build its simulation anew."""

    def __init__(self, env: GymEnv) -> None:
        self._counts: list[Array] = []
        if "mujoco" in sys.modules:
            import mujoco

            first, last = mujoco.mjtWarning.mjWARN_BADQPOS.value, mujoco.mjtWarning.mjWARN_BADQACC.value
            for data in _held(env.unwrapped, mujoco.MjData, _DEPTH):
                self._counts.append(counts := data.warning.number[first : last + 1])  # a view
                counts[:] = 0

    def diverged(self) -> bool:
        return any(map(any, map(np.ndarray.tolist, self._counts)))


def _held(owner: Any, kind: type, depth: int) -> Iterator[Any]:
    """The nearest instances of `kind` among an object's attributes, and theirs."""
    layer = [owner]
    for _ in range(depth):
        layer = [value for each in layer if not callable(each) for value in getattr(each, "__dict__", {}).values()]
        if found := [value for value in layer if isinstance(value, kind)]:
            yield from found
            return
        layer = [value for value in layer if not isinstance(value, type(sys))]
