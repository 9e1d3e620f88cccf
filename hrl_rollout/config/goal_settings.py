"""A config's say in a level's goal space."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import EncodedSpace, GoalEncoder
from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.settings import Index, Named, Positive, Real, Settings
from hrl_rollout.core.task import Task


class NamedEncoder(Named):
    base = GoalEncoder
    built_in = {"lesson": "hrl_rollout.learners.lesson:Lesson"}


class GoalSettings(Settings):
    achieved_dims: tuple[Index, ...] | None = None
    """Dimensions of `achieved_goal` that the goal starts with; all by default. Not for the top level."""
    observation_dims: tuple[Index, ...] = ()
    """Dimensions of `observation` that follow them. Not for the top level."""
    low: tuple[Real, ...] | None = None
    """Lower bounds; by default those found for the task."""
    high: tuple[Real, ...] | None = None
    """Upper bounds; by default those found for the task."""
    tolerance: Positive | None = None
    """One tolerance for all groups."""
    groups: tuple[GoalGroup, ...] | None = None
    """Which dimensions are judged together, and how; by default as found for the task."""
    gaps: tuple[tuple[Index, ...], ...] = ()
    """Objects, each as its dimensions of this goal. The goal gains the gap from `env.effector` to each, as a unit that
    counts only under a mask."""
    gap_tolerance: Positive | None = None
    """A gap counts as closed within this distance; by default its object's tolerance."""
    encoder: NamedEncoder | None = None
    """The goal is this function of the state: `lesson`, which is learned, or your own subclass of `GoalEncoder`. Not
    for the top level; see `docs/goal-spaces.md`."""

    @model_validator(mode="after")
    def _encoder_described(self) -> Self:
        if self.encoder and (self.achieved_dims is not None or self.observation_dims or self.gaps):
            raise ValueError("an encoder makes the whole goal. Remove achieved_dims, observation_dims and gaps.")
        if self.encoder and not (self.low and self.high and (self.tolerance or self.groups)):
            raise ValueError("an encoder needs low and high, with one value per dimension, and a tolerance or groups.")
        return self

    def encoded(self, task: Task, rng: np.random.Generator, where: str) -> GoalSpace:
        """The space of `encoder`, which is set up for the task."""
        assert self.encoder and self.low
        encoder = self.encoder.build()
        encoder.task, encoder.size = task, len(self.low)
        encoder.setup(rng)
        groups = [group.model_dump() for group in self.groups or ()] or [{"dims": range(encoder.size)}]
        groups = [group | {"tolerance": self.tolerance or group["tolerance"]} for group in groups]
        return EncodedSpace.parse({"encoder": encoder, "low": self.low, "high": self.high, "groups": groups}, where)

    def with_gaps(self, space: GoalSpace, effector: tuple[int, ...] | None, task: Task, where: str) -> GoalSpace:
        fields = space.model_dump(mode="json")
        for part in self.gaps:
            if not effector or len(part) != len(effector) or max(effector) >= task.sensed_size:
                raise UserError(
                    f"{where}.gaps: env.effector must name {len(part)} of the state's {task.sensed_size} entries, "
                    "where the effector's position is in the same frame as the object's."
                )
            if max(part) >= space.size:
                raise UserError(f"{where}.gaps: there are only {space.size} dimensions, counted from 0.")
            first, spans = len(fields["dims"]), [space.high[dim] - space.low[dim] for dim in part]
            own = min(group.tolerance for group in space.groups if set(part) & set(group.dims))
            fields["groups"].append({"dims": range(first, first + len(part)), "tolerance": self.gap_tolerance or own})
            fields["dims"] += [space.dims[dim] for dim in part]
            fields["origins"] += effector
            fields["low"] += [-span for span in spans]
            fields["high"] += spans
        return GoalSpace.parse(fields, where)

    def resolve(self, task: Task, where: str) -> GoalSpace:
        """The task's goal space with these settings applied."""
        base = task.goal_space
        kept = range(base.size) if self.achieved_dims is None else self.achieved_dims
        for name, dims, size in (
            ("achieved_dims", kept, base.size),
            ("observation_dims", self.observation_dims, task.vector_size),
        ):
            if max(dims, default=-1) >= size:
                raise UserError(f"{where}.{name}: there are only {size} dimensions, counted from 0.")
        groups = [group.model_dump() for group in self.groups or ()] or [
            group.model_dump() | {"dims": positions}
            for group in base.groups
            if (positions := [i for i, dim in enumerate(kept) if dim in group.dims])
        ]
        if self.observation_dims and self.tolerance and not self.groups:
            groups.append({"dims": range(len(kept), len(kept) + len(self.observation_dims))})
        space = {
            "dims": [*(base.dims[dim] for dim in kept), *self.observation_dims],
            "low": self.low or [base.low[dim] for dim in kept],
            "high": self.high or [base.high[dim] for dim in kept],
            "groups": [group | {"tolerance": self.tolerance or group["tolerance"]} for group in groups],
            "centre": base.centre if self.achieved_dims is None and not self.observation_dims else (),
        }
        return GoalSpace.parse(space, where)
