"""A child that is told when to be at its subgoal (HiTS; Gürtler et al., arXiv:2112.03100)."""

from dataclasses import dataclass

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import EncodedSpace
from hrl_rollout.core.types import Array
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.inputs.features import Feature, Scene


@dataclass
class Countdown(Feature):
    """The steps left, and the pace at which it would arrive on time."""

    longest: int

    def columns(self, scene: Scene) -> Array:
        left = np.maximum(scene.countdown, 1)
        return np.concatenate([left / self.longest, scene.offset / left], -1)


class TimedPolicy(ActorCriticPolicy):
    usual_learner = "hits"
    timed = True

    def built_in_features(self) -> list[Feature]:
        if self.horizon is None:
            raise UserError("A timed policy needs a parent, which sets its countdown, and a horizon as the longest.")
        if isinstance(self.goal_space, EncodedSpace):
            raise UserError("A timed policy's goal cannot have an encoder. Remove one or the other.")
        return [*super().built_in_features(), Countdown(self.horizon)]
