"""The extension point for goals in training: masks (Eppe et al., arXiv:1809.06146), or other goals altogether."""

from typing import Any, Literal

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array, State

Units = Literal["dimensions", "groups"]


class Curriculum:
    """Chooses a training episode's goal. Write `choose_goal`, or `draw` and `update` to mask units of it.

    A unit is one goal dimension, or with `units="groups"` one group of the goal space.
    A quaternion is always one unit.
    """

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    goal_space: GoalSpace
    n_units: int

    def __init__(self, units: Units = "dimensions", **options: Any) -> None:
        self.units = units
        self.options: Any = self.Options.parse(options, type(self).__name__)

    def setup(self) -> None:
        """Called once, when `goal_space` and `n_units` are known."""

    def draw(self, rng: np.random.Generator) -> Array:
        """One episode's mask: (n_units,) booleans, True where the unit counts, and not all False."""
        return np.ones(self.n_units, bool)

    def update(self, successes: Array) -> None:
        """Take in unmasked, noise-free episodes: (episodes, n_units), True where the unit ended up met."""

    def choose_goal(self, state: Array, task_goal: Array, rng: np.random.Generator) -> Array | None:
        """The goal for an episode that starts in `state`, or None for the task's."""
        return None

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
        self.goal_space = space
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

    def draw_goal(self, state: Array, task_goal: Array, rng: np.random.Generator) -> Array | None:
        goal = self.choose_goal(state, task_goal, rng)
        if goal is not None and not (np.shape(goal) == task_goal.shape and np.isfinite(goal).all()):
            raise UserError(f"{type(self).__name__}.choose_goal must return None or {len(task_goal)} finite numbers.")
        return goal

    def units_drawn(self, batch: Batch) -> Array:
        """(episodes, n_units): which units counted in each of a batch's episodes."""
        return np.asarray(batch["mask"][batch["t"] == 0] @ self._members.T)

    def units_met(self, batch: Batch) -> Array:
        """(episodes, n_units): which units were met at the end of each of a batch's episodes."""
        last = batch.take(batch["ending"] > 0)
        achieved = self.goal_space.project(last["new_obs"])
        return np.stack([self.goal_space.met(achieved, last["goal"], unit) for unit in self._members], axis=1)
