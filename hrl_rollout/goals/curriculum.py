"""Curriculum goal masking (Eppe, Magg and Wermter, arXiv:1809.06146): the extension point."""

from typing import Any, Literal

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array, State

Units = Literal["dimensions", "groups"]


class Curriculum:
    """Chooses which units of the goal count in a training episode. Subclasses write `draw` and `update`.

    A unit is one goal dimension, or with `units="groups"` one group of the goal space.
    A quaternion is always one unit.
    """

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    n_units: int

    def __init__(self, units: Units = "dimensions", **options: Any) -> None:
        self.units = units
        self.options: Any = self.Options.parse(options, type(self).__name__)

    def setup(self) -> None:
        """Called once, when `n_units` is known."""

    def draw(self, rng: np.random.Generator) -> Array:
        """One episode's mask: (n_units,) booleans, True where the unit counts, and not all False."""
        raise NotImplementedError

    def update(self, successes: Array) -> None:
        """Take in unmasked, noise-free episodes: (episodes, n_units), True where the unit ended up met."""
        raise NotImplementedError

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""

    def bind(self, space: GoalSpace) -> None:
        """Cut a goal space into units. Workers call this; a second call changes nothing."""
        if hasattr(self, "n_units"):
            return
        if not space.size:
            raise UserError("A curriculum masks goals, and this environment has none. Turn it off.")
        units: list[tuple[int, ...]] = []
        for group in space.groups:
            whole = self.units == "groups" or group.metric == "quaternion"
            units += [group.dims] if whole else [(dim,) for dim in group.dims]
        self._space = space
        self._members = np.array([np.isin(np.arange(space.size), unit) for unit in sorted(units)])
        self.n_units = len(units)
        self.setup()

    def draw_mask(self, rng: np.random.Generator) -> Array:
        """One episode's mask over the goal's dimensions."""
        drawn = np.asarray(self.draw(rng))
        if drawn.shape != (self.n_units,) or not set(drawn.tolist()) <= {0, 1} or not drawn.any():
            raise UserError(
                f"{type(self).__name__}.draw must return {self.n_units} booleans, or 0s and 1s, with some True. "
                f"It gave {drawn.tolist()!r:.80}."
            )
        return np.asarray(drawn.astype(bool) @ self._members)

    def units_drawn(self, batch: Batch) -> Array:
        """(episodes, n_units): which units counted in each of a batch's episodes."""
        return np.asarray(batch["mask"][batch["t"] == 0] @ self._members.T)

    def units_met(self, batch: Batch) -> Array:
        """(episodes, n_units): which units were met at the end of each of a batch's episodes."""
        last = batch.take(batch["ending"] > 0)
        achieved = self._space.project(last["new_obs"])
        return np.stack([self._space.met(achieved, last["goal"], unit) for unit in self._members], axis=1)
