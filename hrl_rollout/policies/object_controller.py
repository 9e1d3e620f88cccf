"""One controller for every object that an effector moves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Index
from hrl_rollout.core.types import Array
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.inputs.features import Feature, Scene, shortened

_SHOWN = 2  # the object in hand, and the one that it may be put on or knock over
_FIRST = 1e3  # how much more it counts that the goal asks something of an object than that it is near


@dataclass
class TwoObjects(Feature):
    """The effector's `own` observations, the object that the goal asks most of, and then the nearest other."""

    own: tuple[int, ...]
    longest: float | None
    close_up: float | None

    def setup(self) -> None:
        gaps = self.goal_space.gaps
        if len(gaps) < _SHOWN:
            raise UserError("The object controller needs goal.gaps for two objects or more. Use actor-critic.")
        if max(self.own, default=0) >= self.task.vector_size:
            raise UserError(f"own_observations must lie within the {self.task.vector_size} observations.")
        self._gaps, self._places = (
            np.array([np.flatnonzero(mask) for mask in masks]) for masks in zip(*gaps, strict=True)
        )

    def columns(self, scene: Scene) -> Array:
        tolerance = self.goal_space.tolerance
        # Each is (..., object, axis).
        gap, to_move, to_close = (
            scene.achieved[..., self._gaps],
            scene.offset[..., self._places],
            scene.offset[..., self._gaps],
        )
        claim = _FIRST * np.maximum(_length(to_move) + _length(to_close) - tolerance, 0) - _length(gap)
        shown = (-claim).argsort(-1)[..., :_SHOWN, None]
        vectors = [shortened(each, self.longest) for each in (gap, to_move, to_close)]
        lengths = np.take_along_axis(np.concatenate(vectors, -1), shown, -2)
        lengths = lengths.reshape(*lengths.shape[:-2], -1)
        magnified = np.tanh(lengths / (self.close_up or 1.2 * tolerance))
        return np.concatenate([scene.state[..., list(self.own)], lengths, magnified], -1)


class ObjectController(ActorCriticPolicy):
    """What it learns of one object holds for all, and its networks are the same for any number of them."""

    class Options(ActorCriticPolicy.Options):
        own_observations: tuple[Index, ...] = ()
        """The observations that describe the effector and no object. The networks see no others."""

    def built_in_features(self) -> list[Feature]:
        return [TwoObjects(self.options.own_observations, self.options.max_offset, self.options.close_up)]


def _length(vectors: Array) -> Any:
    return np.sqrt(np.square(vectors).sum(-1))
