"""The world as a walker sees it, so that what it learns facing one way holds facing any other."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Index, Settings
from hrl_rollout.core.types import Array


class BodyFrame(Settings):
    orientation: Index
    """Where the observation has the body's quaternion, w first, in a world whose z points up."""
    vectors: tuple[Index, ...] = ()
    """Where it has the world's x and y of further vectors, such as the velocity. They are turned too."""

    def check(self, observation_size: int, goal_size: int) -> None:
        if max([self.orientation + 4, *(at + 2 for at in self.vectors)]) > observation_size:
            raise UserError(f"body_frame must point within the {observation_size} observations.")
        if goal_size < 2:
            raise UserError("body_frame needs goals that start with x and y.")

    def tilt(self, state: Array) -> Array:
        """1 − the cosine of the body's angle from upright: 1 on its side, and 2 on its back."""
        return np.asarray(2 * np.square(state[..., self.orientation + 1 : self.orientation + 3]).sum(-1))

    def turn_state(self, state: Array, like: Array | None = None) -> Array:
        """A copy, turned about the vertical until the body, or the one in `like`, has only its tilt left."""
        state, at, half_heading = state.copy(), self.orientation, self._half_heading(state if like is None else like)
        _rotate(state, [(at, at + 3), (at + 1, at + 2)], -half_heading)
        _rotate(state, [(x, x + 1) for x in self.vectors], -2 * half_heading)
        return state

    def turn_offset(self, offset: Array, state: Array) -> Array:
        """A copy, turned as that state is."""
        offset = offset.copy()
        _rotate(offset, [(0, 1)], -2 * self._half_heading(state))
        return offset

    def _half_heading(self, state: Array) -> Array:
        return np.arctan2(state[..., self.orientation + 3], state[..., self.orientation])


def _rotate(values: Array, pairs: list[tuple[int, int]], angle: Array) -> None:
    """Turn each pair of columns as a plane vector, in place."""
    cos, sin = np.cos(angle), np.sin(angle)
    for first, second in pairs:
        x, y = values[..., first], values[..., second]
        values[..., first], values[..., second] = cos * x - sin * y, sin * x + cos * y
