"""What ties a PDDL domain to an environment: the `Domain` extension point."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array

Atom = tuple[str, ...]
"""A predicate or an action with its arguments, in lower case: `("on", "block1", "block0")`."""

Plan = tuple[Atom, ...]


class Domain:
    """Abstracts states to facts, and grounds actions to subgoals. One instance serves all episodes.

    `state` is one row of [observation, achieved_goal], and `goal` one goal of the planner's level.
    """

    must_define = ("facts", "wanted", "subgoal", "pddl")
    pddl: str | Path
    """The PDDL domain file."""

    def __init__(self, task: Task, goal_space: GoalSpace, subgoal_space: GoalSpace) -> None:
        self.task = task
        self.goal_space = goal_space
        self.subgoal_space = subgoal_space
        self.setup()

    def setup(self) -> None:
        """Called once, when `task`, `goal_space` and the child's `subgoal_space` are known."""

    def objects(self) -> Mapping[str, str]:
        """Each object's PDDL type, by name."""
        return {}

    def facts(self, state: Array, goal: Array) -> Iterable[Atom]:
        """The predicates that hold, those that never change included. All others are false."""
        raise NotImplementedError

    def wanted(self, goal: Array) -> Iterable[Atom]:
        """The predicates that a plan must make true."""
        raise NotImplementedError

    def subgoal(self, action: Atom, state: Array, goal: Array) -> Array:
        """The child's goal that carries out `action`."""
        raise NotImplementedError

    def final_subgoal(self, state: Array, goal: Array) -> Array:
        """The child's goal once the plan is empty, or if there is none: `goal`, with all else left as it is."""
        wanted = state.copy()
        wanted[list(self.goal_space.dims)] = goal
        return self.subgoal_space.project(wanted)
