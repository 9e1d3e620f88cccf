"""What a level aims at, as plain data: a projection of the state, bounds and a success test."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hrl_rollout.core.settings import Index, NonNegative, Real, Settings
from hrl_rollout.core.types import Array


class GoalGroup(Settings):
    """Dimensions that are judged together, such as one object's xyz."""

    dims: tuple[Index, ...] = Field(min_length=1)
    """Positions in the goal vector."""
    tolerance: NonNegative
    """The group is met within this distance; radians for angles and quaternions."""
    metric: Literal["euclidean", "angle", "quaternion"] = "euclidean"
    """How distance is measured. Angles wrap at 2π."""


class GoalSpace(Settings):
    """A goal is met when all its groups are. The default is the empty space of a task without goals."""

    dims: tuple[Index, ...] = ()
    """Where each goal dimension lies in the state, which is [observation, achieved_goal]."""
    low: tuple[Real, ...] = ()
    """With `high`, the range that subgoals are drawn from."""
    high: tuple[Real, ...] = ()
    groups: tuple[GoalGroup, ...] = ()
    centre: tuple[Real, ...] = ()
    """Where a task's success region lies from `desired_goal`, if not around it. Policies get that point as the goal."""
    origins: tuple[Index, ...] = ()
    """The last so many dimensions are gaps, each measured from this entry of the state."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not len(self.low) == len(self.high) == self.size:
            raise ValueError(f"low and high need {self.size} values each, one per goal dimension.")
        if len(self.centre) not in (0, self.size - len(self.origins)):
            raise ValueError(f"centre needs {self.size} values, one per goal dimension.")
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("low must not exceed high.")
        if sorted(dim for group in self.groups for dim in group.dims) != list(range(self.size)):
            raise ValueError(f"groups must name each of the dimensions 0 to {self.size - 1} once.")
        if any(group.metric == "quaternion" and len(group.dims) != 4 for group in self.groups):
            raise ValueError("a quaternion group has four dimensions.")
        return self

    @property
    def size(self) -> int:
        return len(self.dims)

    @property
    def tolerance(self) -> float:
        """The tightest group's tolerance."""
        return min((group.tolerance for group in self.groups), default=np.inf)

    @cached_property
    def angles(self) -> list[int]:
        return [dim for group in self.groups if group.metric == "angle" for dim in group.dims]

    def project(self, state: Array) -> Array:
        """What a state achieves: (..., state) to (..., goal)."""
        achieved = state.take(self.dims, axis=-1) if self.dims else state[..., :0]
        if not self.origins:
            return achieved
        gaps = achieved[..., self.plain.size :] - state.take(self.origins, axis=-1)
        return np.concatenate([achieved[..., : self.plain.size], gaps], -1)

    def extended(self, goal: Array) -> Array:
        """A goal of the `plain` space as one of this: every gap should be 0. One that has its gaps is kept."""
        if not self.origins or goal.shape[-1] == self.size:
            return goal
        return np.concatenate([goal, np.zeros((*goal.shape[:-1], len(self.origins)), goal.dtype)], -1)

    @cached_property
    def plain(self) -> "GoalSpace":
        """The space without its gaps, in which the task or a parent sets goals."""
        if not self.origins:
            return self
        size = self.size - len(self.origins)
        groups = tuple(group for group in self.groups if group.dims[0] < size)
        return GoalSpace(dims=self.dims[:size], low=self.low[:size], high=self.high[:size], groups=groups)

    def only(self, kept: Sequence[int]) -> "GoalSpace":
        """The space of these dimensions alone, none of which is a gap."""
        low, high = (tuple(bounds[dim] for dim in kept) for bounds in (self.low, self.high))
        left = [(group, tuple(i for i, dim in enumerate(kept) if dim in group.dims)) for group in self.groups]
        groups = tuple(group.model_copy(update={"dims": own}) for group, own in left if own)
        return GoalSpace(dims=tuple(self.dims[dim] for dim in kept), low=low, high=high, groups=groups)

    @property
    def task_mask(self) -> Array:
        """What counts unless a mask says otherwise: all but the gaps."""
        return np.arange(self.size) < self.size - len(self.origins)

    @property
    def gaps(self) -> list[tuple[Array, Array]]:
        """For each gap, the masks of it alone and of its object alone."""
        in_gap = [np.isin(np.arange(self.size), group.dims) for group in self.groups[len(self.plain.groups) :]]
        return [(gap, np.isin(self.dims, np.array(self.dims)[gap]) & self.task_mask) for gap in in_gap]

    def centred(self, desired: Array) -> Array:
        """The goal that stands for an environment's `desired_goal`: (..., goal) to (..., goal)."""
        return desired + np.array(self.centre, np.float32) if self.centre else desired

    def desired(self, goal: Array) -> Array:
        """The inverse of `centred`."""
        return goal - np.array(self.centre, np.float32) if self.centre else goal

    def offset(self, achieved: Array, goal: Array) -> Array:
        """goal − achieved, the short way round for angles."""
        offset = goal - achieved
        if self.angles:
            offset[..., self.angles] = (offset[..., self.angles] + np.pi) % (2 * np.pi) - np.pi
        return offset

    def met(self, achieved: Array, goal: Array, mask: Array | None = None) -> Array:
        """The success test, (..., goal) to (...). Dimensions where `mask` is False are met by definition."""
        if mask is not None:
            goal = masked_goal(goal, achieved, mask)
        squares = np.square(self.offset(achieved, goal))
        if len(self.groups) == 1 and self.groups[0].metric != "quaternion":  # the usual case, once per step
            return np.asarray(squares.sum(-1) <= self.groups[0].tolerance ** 2)
        met = np.ones(squares.shape[:-1], bool)
        for group in self.groups:
            if group.metric == "quaternion":
                cosine = np.abs((achieved * goal).take(group.dims, axis=-1).sum(-1))
                met &= cosine >= np.cos(min(group.tolerance, np.pi) / 2) - 1e-6
            else:
                met &= squares.take(group.dims, axis=-1).sum(-1) <= group.tolerance**2
        return met


def masked_goal(goal: Array, achieved: Array, mask: Array) -> Array:
    """m·g + (1−m)·achieved (Eppe et al., arXiv:1809.06146)."""
    return np.where(mask, goal, achieved)
