"""A parent that has its child meet one part of the goal after another, while the earlier ones hold."""

import numpy as np

from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.types import Array

# Tolerances between the effector and an object: to start moving it, and to have lost it.
_NEAR, _LOST = 1.5, 3.0


class PartsPolicy(Policy):
    """Every subgoal is the whole goal, under a mask.

    The parts are the objects that the child has gaps to, or else its goal's groups. Those in three dimensions go from
    the lowest target up, since one may have to carry the next. What is left, such as the gripper's place, comes last.
    """

    def setup(self, rng: np.random.Generator) -> None:
        if self.child_policy is None or self.child_policy.goal_space.plain.dims != self.goal_space.dims:
            raise UserError("The parts policy needs a level below it whose goals have its own dimensions.")
        self._space = space = self.child_policy.goal_space
        groups = [np.isin(np.arange(space.size), group.dims) for group in space.groups]
        self._parts = space.gaps or [(np.zeros(space.size, bool), group) for group in groups]

    def act(self, situation: Situation) -> Decision:
        achieved, goals = self._space.project(situation.state), self._space.extended(situation.goal)
        masks = [self._mask(*row) for row in zip(achieved, goals, situation.episodes, strict=True)]
        return Decision(situation.goal, masks=np.array(masks))

    def _mask(self, achieved: Array, goal: Array, episode: Episode) -> Array:
        space, size, held = self._space, self.goal_space.size, np.zeros(len(goal), bool)
        moving = episode.user_data.pop("moving", held)
        for gap, part in sorted(self._parts, key=lambda each: goal[each[1]][2:3].tolist()):
            if not self.goal_space.met(achieved[:size], goal[:size], part[:size]):  # the child may be stricter
                if not space.met(achieved / (_LOST if (moving & part).any() else _NEAR), goal, gap):
                    return np.asarray(held | gap)
                episode.user_data["moving"] = part
                return np.asarray(held | part)
            held = held | part
        # With nothing left to do, the effector stays at the last object, or it would drift into the others.
        return np.asarray(held | gap) if (held == space.task_mask).all() else space.task_mask
