"""A goal space that is any function of the state: the `GoalEncoder` extension point."""

from typing import Any

import numpy as np
from pydantic import Field, InstanceOf

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Configurable
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array, State


class GoalEncoder(Configurable):
    """What a state achieves, for a lower level. Subclasses write `encode`, and to learn it, the last three methods."""

    must_define = ("encode",)
    task: Task
    size: int
    """The goal's dimensions: as many as the level's `goal.low` has."""

    def setup(self, rng: np.random.Generator) -> None:
        """Called once, when `task` and `size` are known."""

    def encode(self, state: Array) -> Array:
        """(..., state) to (..., size), in NumPy. A state is [observation, achieved_goal], and then any past."""
        raise NotImplementedError

    def learn(self, replay: Any, rng: np.random.Generator) -> dict[str, float]:
        """Called after each round with the level's `ReplayView`. Returns numbers to log."""
        return {}

    def get_state(self) -> State:
        """All that `encode` and `learn` depend on."""
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""


class EncodedSpace(GoalSpace):
    """A space whose dimensions lie nowhere in the state, so that it has no `dims`."""

    encoder: InstanceOf[GoalEncoder] = Field(exclude=True)

    @property
    def size(self) -> int:
        return len(self.low)

    def describe_encoder(self) -> str:
        return f"{type(self.encoder).__name__}({self.encoder.options}) of size {self.size}"

    def project(self, state: Array) -> Array:
        achieved, shape = np.array(self.encoder.encode(state), np.float32), (*state.shape[:-1], self.size)
        if achieved.shape != shape:
            raise UserError(
                f"{type(self.encoder).__name__}.encode must give the shape {shape}, with one entry for each of "
                f"goal.low, and gave {achieved.shape}. Index as in `state[..., 0:1]`."
            )
        if not np.isfinite(achieved).all():
            raise UserError(f"{type(self.encoder).__name__}.encode gave NaN or infinity.")
        return achieved


def learning_encoder(space: GoalSpace | None) -> GoalEncoder | None:
    """The space's encoder, if it has one that learns."""
    if isinstance(space, EncodedSpace) and type(space.encoder).learn is not GoalEncoder.learn:
        return space.encoder
    return None
