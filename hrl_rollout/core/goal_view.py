"""Where the goals are in an environment whose observations do not name them."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Index, NonNegative, Real, Settings
from hrl_rollout.core.types import Array


class GoalView(Settings):
    """Give one source of the desired goal: `info`, `desired_dims` or `value`."""

    dims: tuple[Index, ...] = Field(min_length=1)
    """The entries of the flat observation that are the achieved goal."""
    tolerance: NonNegative
    """The goal is met within this Euclidean distance."""
    parts: int = Field(default=1, ge=1)
    """The goal is this many parts of equal size, such as objects, each of which must be within `tolerance`."""
    info: str | None = None
    """The key of `info` that holds the desired goal, as a whole observation or as one number for each of `dims`."""
    desired_dims: tuple[Index, ...] | None = None
    """The entries of the flat observation that are the desired goal."""
    value: tuple[Real, ...] | None = None
    """The desired goal, where it is always the same."""
    terms: dict[str, Real] = {}
    """Entries of `info` that are added to the reward of 1 at the goal, each with its weight: `{reward_ctrl: 1}`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(source is not None for source in (self.info, self.desired_dims, self.value)) != 1:
            raise ValueError("say where the desired goal comes from, with one of info, desired_dims and value.")
        if any(each is not None and len(each) != len(self.dims) for each in (self.desired_dims, self.value)):
            raise ValueError(f"the desired goal needs {len(self.dims)} entries, as dims has.")
        if set(self.dims) & set(self.desired_dims or ()):
            raise ValueError("dims and desired_dims must name different entries.")
        if len(self.dims) % self.parts:
            raise ValueError(f"{len(self.dims)} dims do not make {self.parts} parts of equal size.")
        return self

    def observe(self, flat: Array, given: Any = None) -> dict[str, Array]:
        """A flat observation as a goal task's. `given` is the goal that came in `info`."""
        achieved = flat.take(self.dims)
        if self.desired_dims:  # a copy of the goal would go stale under hindsight
            flat, desired = np.delete(flat, self.desired_dims), flat.take(self.desired_dims)
        else:
            desired = np.array(self.value or given, float).ravel()
            if len(desired) == len(flat) and not self.value:
                desired = desired.take(self.dims)
            elif len(desired) != len(achieved):
                raise UserError(
                    f"The goal in info['{self.info}'] has {len(desired)} numbers. It needs {len(achieved)}, as "
                    f"env.goal.dims has, or the {len(flat)} of an observation."
                )
        return {"observation": flat, "achieved_goal": achieved, "desired_goal": desired}

    def met(self, achieved: Array, desired: Array) -> Array:
        """(..., goal) to (...)."""
        offset = np.subtract(achieved, desired)
        squares = np.square(offset.reshape(*offset.shape[:-1], self.parts, -1)).sum(-1)
        return np.asarray((squares <= self.tolerance**2).all(-1))
