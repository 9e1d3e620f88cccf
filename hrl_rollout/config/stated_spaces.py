"""A task as a config states it, for a simulator that this process cannot make."""

from typing import Self

from pydantic import Field, model_validator

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.settings import Count, Positive, Real, Settings
from hrl_rollout.core.task import Task


class _Box(Settings):
    low: tuple[Real, ...] = ()
    """Lower bounds, one per dimension."""
    high: tuple[Real, ...] = ()
    """Upper bounds, one per dimension."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if len(self.low) != len(self.high) or any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("low and high need one value each per dimension, and low must not exceed high.")
        return self


class StatedActions(_Box):
    choices: Count | None = None
    """Instead of bounds: actions are this many whole numbers, from 0."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.low) == bool(self.choices):
            raise ValueError("give either low and high, or choices.")
        return self


class StatedGoal(_Box):
    tolerance: Positive
    """A goal is met within this Euclidean distance."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not self.low:
            raise ValueError("give low and high, with one value per goal dimension.")
        return self


class StatedSpaces(Settings):
    observation_size: Count = Field(le=2**20)
    """Numbers in one observation, without its goals."""
    actions: StatedActions
    """What the simulator takes."""
    goal: StatedGoal | None = None
    """Where goals lie, if the task has any."""
    episode_steps: Count | None = None
    """The usual length of an episode, which sets the default discount."""

    def task(self) -> Task:
        space = GoalSpace()
        if goal := self.goal:
            dims = tuple(range(len(goal.low)))
            space = GoalSpace(
                dims=tuple(self.observation_size + dim for dim in dims),
                low=goal.low,
                high=goal.high,
                groups=(GoalGroup(dims=dims, tolerance=goal.tolerance),),
            )
        return Task(
            observation_size=self.observation_size,
            actions=ActionSpace(**self.actions.model_dump()),
            goal_space=space,
            episode_steps=self.episode_steps,
        )
