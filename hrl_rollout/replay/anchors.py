"""A replay buffer for subgoals whose space is learned, and so changes after they are stored."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer

_FLATTEST = 1e-3  # a direction in which the codes vary less than this share of their most is not decoded


class AnchoredBuffer(ReplayBuffer):
    """Keeps a subgoal as a state that achieves it, its anchor, which is encoded when it is read.

    `spaces` has the space of each column of subgoals. That column itself holds only what the anchor misses by.
    """

    def __init__(self, capacity: int, flags: tuple[str, ...], spaces: Mapping[str, GoalSpace]) -> None:
        super().__init__(capacity, flags)
        self._spaces = spaces

    def add(self, columns: Mapping[str, Array]) -> None:
        """Rows that were collected under the spaces as they are now, or what `since` gave."""
        columns = dict(columns)
        for name, space in self._spaces.items():
            if f"{name}/anchor" not in columns:
                visited = np.concatenate([columns["obs"], columns["new_obs"]])
                columns[f"{name}/anchor"] = anchor = anchors(space, columns[name], visited)
                columns[name] = columns[name] - space.project(anchor)
        super().add(columns)

    def get(self, column: str, numbers: Array | int) -> Array:
        values = super().get(column, numbers)
        if space := self._spaces.get(column):
            return np.asarray(values + space.project(super().get(f"{column}/anchor", numbers)))
        return values


def anchors(space: GoalSpace, goals: Array, visited: Array) -> Array:
    """A state for each goal: the visited one that comes nearest, moved the rest of the way by a linear decoder."""
    codes = space.project(visited)
    decoder, *_ = np.linalg.lstsq(codes - codes.mean(0), visited - visited.mean(0), rcond=_FLATTEST)
    _, nearest = KDTree(codes).query(goals)
    return np.asarray(visited[nearest] + (goals - codes[nearest]) @ decoder, np.float32)
