"""Landmarks for goals that are more than a place. A mask hides from the child all that a waypoint does not set."""

import numpy as np
from pydantic import Field

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.policy import Decision, Situation
from hrl_rollout.core.settings import Index
from hrl_rollout.core.types import Array
from hrl_rollout.policies.landmarks import LandmarkPolicy
from hrl_rollout.policies.parts import PartsPolicy


class PositionLandmarkPolicy(LandmarkPolicy):
    """The graph is of the goal's position. The rest, such as a velocity, counts only in the last subgoal."""

    class Options(LandmarkPolicy.Options):
        position: tuple[Index, ...] = Field(default=(0, 1), min_length=1)
        """The dimensions of the goal that are its position."""

    def act(self, situation: Situation) -> Decision:
        dims = list(self.options.position)
        here, there = situation.achieved[:, dims], situation.goal[:, dims]
        waypoints, edges = self._lead(situation._replace(achieved=here, goal=there), self.places.met(here, there))
        subgoals, masks = situation.goal.copy(), (waypoints == there).all(1)[:, None] & self.child.goal_space.task_mask
        subgoals[:, dims], masks[:, dims] = waypoints, True
        return Decision(subgoals, extras={"edge": edges, "waypoint": waypoints}, masks=masks)

    def _places(self, space: GoalSpace) -> GoalSpace:
        dims = self.options.position
        if max(dims) >= space.size or len(set(dims)) < len(dims):
            raise UserError(
                f"position must name some of the goal's {space.size} dimensions, counted from 0, once each."
            )
        return space.only(dims)


class ObjectLandmarkPolicy(LandmarkPolicy):
    """The graph is of where the effector has been. It leads the effector to an object, and then that to its goal.

    `parts` says which is due. Subgoals have gaps, since a waypoint for the effector is a certain gap to the object.
    """

    def setup(self, rng: np.random.Generator) -> None:
        if not (self.child_policy and self.child_policy.goal_space.gaps):
            raise UserError(
                "object-landmarks needs a child with the gap from an effector to an object. Name them, as in "
                "env.effector=[0,1,2] and levels.1.goal.gaps=[[0,1,2]], or let `auto` find them."
            )
        super().setup(rng)
        self.action_space = ActionSpace(low=self.child.goal_space.low, high=self.child.goal_space.high)
        self._parts = PartsPolicy(self.child, goal_space=self.goal_space)
        self._parts.bind(self.task, rng)

    def act(self, situation: Situation) -> Decision:
        space, masks = self.child.goal_space, np.asarray(self._parts.act(situation).masks)
        achieved, subgoals = space.project(situation.state), space.extended(situation.goal)
        units = np.array([self._due(*row) for row in zip(achieved, subgoals, masks, strict=True)])
        for episode, unit in zip(situation.episodes, units.tolist(), strict=True):
            if episode.user_data.get("unit") != unit:
                self._start_afresh(episode)
                episode.user_data["unit"] = unit
        rows, reaching = np.arange(len(units))[:, None], ~space.task_mask[units]
        objects = situation.state[rows, np.array(space.dims)[units]]
        here = np.where(reaching, self.places.project(situation.state), objects)
        there = np.where(reaching, objects, subgoals[rows, units])
        state = situation.state.copy()
        state[:, self.places.dims] = here  # a route for an object starts at the object
        waypoints, edges = self._lead(
            situation._replace(state=state, achieved=here, goal=there), self.places.met(here, there)
        )
        subgoals[rows, units] = np.where(reaching, objects - waypoints, waypoints)
        return Decision(subgoals, extras={"edge": edges, "waypoint": waypoints}, masks=masks)

    def _places(self, space: GoalSpace) -> GoalSpace:
        _, first = self.child.goal_space.gaps[0]
        shaped = space.only(np.flatnonzero(first).tolist())
        return GoalSpace.parse(shaped.model_dump() | {"dims": self.child.goal_space.origins[: shaped.size]})

    def _due(self, achieved: Array, goal: Array, mask: Array) -> Array:
        """The dimensions of the first gap or object that counts and is not met; or else of the last object."""
        space = self.child.goal_space
        units = [unit for pair in space.gaps for unit in pair]
        return np.flatnonzero(next((unit for unit in units if not space.met(achieved, goal, unit & mask)), units[-1]))
