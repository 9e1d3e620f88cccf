"""What a network sees of a state and a goal: the `Feature` extension point, and the built-in ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Configurable, Named
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.policies.inputs.body_frame import BodyFrame


class Scene(NamedTuple):
    """What features are made of, each of shape (..., width). They share it, so none may write into it."""

    state: Array
    """[observation, achieved_goal], and then any `env.history`."""
    achieved: Array
    goal: Array
    offset: Array
    """goal − achieved, the short way round for angles."""
    countdown: Any
    """The steps left to a timed policy, and None for any other."""


class Feature(Configurable):
    """Some of a network's inputs. Subclasses write `columns`, in NumPy, which serves for the export too."""

    must_define = ("columns",)
    task: Task
    goal_space: GoalSpace

    def setup(self) -> None:
        """Called once, when `task` and the level's `goal_space` are known."""

    def columns(self, scene: Scene) -> Array:
        """Of shape (..., width), before standardising. Each row depends on that row of the scene alone."""
        raise NotImplementedError


class NamedFeature(Named):
    base = Feature


@dataclass
class Observation(Feature):
    span: slice
    frame: BodyFrame | None

    def setup(self) -> None:
        if not self.span.start <= self.span.stop <= self.task.vector_size:
            raise UserError(f"observation_range must lie within the {self.task.vector_size} observations.")
        if self.frame:
            self.frame.check(self.task.vector_size, self.goal_space.size)

    def columns(self, scene: Scene) -> Array:
        return (self.frame.turn_state(scene.state) if self.frame else scene.state)[..., self.span]


@dataclass
class Offset(Feature):
    longest: float | None
    frame: BodyFrame | None
    close_up: float | None

    def columns(self, scene: Scene) -> Array:
        offset = shortened(scene.offset, self.longest)
        if self.frame:
            offset = self.frame.turn_offset(offset, scene.state)
        return np.concatenate([offset, np.tanh(offset / self.close_up)], -1) if self.close_up else offset


class Goal(Feature):
    """The goal itself, and the sine and cosine of its angles."""

    def columns(self, scene: Scene) -> Array:
        if not self.goal_space.angles:
            return scene.goal
        angles = scene.goal[..., self.goal_space.angles]
        return np.concatenate([scene.goal, np.sin(angles), np.cos(angles)], -1)


class Gaps(Feature):
    """From the effector to each object, and a close-up of that, whether or not the mask asks to close the gap."""

    def columns(self, scene: Scene) -> Array:
        gaps = scene.achieved[..., self.goal_space.plain.size :]
        return np.concatenate([gaps, np.tanh(gaps / (1.2 * self.goal_space.tolerance))], -1)


@dataclass
class Octaves(Feature):
    """Waves over the goal space, at the position and at the goal. The first makes one turn across it."""

    count: int

    def setup(self) -> None:
        self._span = np.maximum(np.subtract(self.goal_space.high, self.goal_space.low, dtype=np.float32), 1e-8)
        self._rates = np.float32(2 * np.pi) * 2 ** np.arange(self.count, dtype=np.float32)[:, None]

    def columns(self, scene: Scene) -> Array:
        turns = np.concatenate([scene.achieved / self._span, scene.goal / self._span], -1)
        phase = turns[..., None, :] * self._rates  # (..., octave, 2 · goal)
        return np.concatenate([np.sin(phase), np.cos(phase)], -1).reshape(*turns.shape[:-1], -1)


def shortened(vectors: Array, longest: float | None) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True) / longest, 1) if longest else vectors
