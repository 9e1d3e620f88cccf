"""The extension point for goals in training. It masks them (Eppe et al., arXiv:1809.06146); `curricula` choose them."""

from typing import Any, Literal

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array, State

Units = Literal["dimensions", "groups"]
ROAMING = "hrl_rollout/roaming"
"""In an episode's `user_data`, once its chosen goal is met: the added chance of a random action."""


class Curriculum:
    """Chooses which units of the goal count in a training episode. Subclasses write `draw` and `update`.

    A unit is one goal dimension, or with `units="groups"` one group of the goal space.
    A quaternion is always one unit.
    """

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    must_define = ("draw",)
    goal_space: GoalSpace
    n_units: int
    task_units: Array
    """(n_units,): those that the task itself asks for. The others are gaps."""
    roaming = 0.0
    """Above 0, an episode goes on after it meets a chosen goal, and each step adds this chance of a random action."""
    _sees_gaps = True

    def __init__(self, units: Units = "dimensions", **options: Any) -> None:
        self.units = units
        self.options: Any = self.Options.parse(options, type(self).__name__)

    def setup(self) -> None:
        """Called once, when `goal_space` and `n_units` are known."""

    def draw(self, rng: np.random.Generator) -> Array:
        """One episode's mask: (n_units,) booleans, True where the unit counts, and not all False."""
        raise NotImplementedError

    def switch(self, mask: Array, achieved: Array, goal: Array, rng: np.random.Generator) -> Array:
        """The mask for an episode's next decision. It and the three arrays have one entry per goal dimension."""
        return mask

    def update(self, successes: Array) -> None:
        """Take in unmasked, noise-free episodes: (episodes, n_units), True where the unit ended up met."""

    def update_where(self, successes: Array, counted: Array) -> None:
        """Take in training episodes instead. `counted`, of the same shape, is False where a unit was masked."""
        if (whole := counted[:, self.task_units].all(1)).any():
            self.update(successes[whole])

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""

    # What workers and the trainer call.

    @property
    def draws_masks(self) -> bool:
        return True

    def bind_level(self, policy: Policy) -> None:
        self.bind(policy.goal_space)

    def bind(self, space: GoalSpace) -> None:
        """Cut a goal space into units. A second call changes nothing."""
        if hasattr(self, "n_units"):
            return
        if not space.size:
            raise UserError("A curriculum works on goals, and this environment has none. Turn it off.")
        units: list[tuple[int, ...]] = []
        for group in space.groups:
            whole = self.units == "groups" or group.metric == "quaternion" or not space.task_mask[group.dims[0]]
            units += [group.dims] if whole else [(dim,) for dim in group.dims]
        self._whole_space, self.goal_space = space, space if self._sees_gaps else space.plain
        self._members = np.array([np.isin(np.arange(space.size), unit) for unit in sorted(units)])
        self.n_units, self.task_units = len(units), self._members @ space.task_mask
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

    def draw_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        return task_goals

    def take_in(self, batch: Batch, probe: bool, rates_from_training: bool = False) -> list[dict[str, float]]:
        """Learn from the top level's whole episodes. Returns numbers to log, each for one of them."""
        met, shares = self.units_met(batch), self.units_drawn(batch)
        measured = counted = shares > 0
        logs = [] if probe else [_by_unit("unit_drawn", each, np.ones_like(each)) for each in shares]
        if probe:
            self.update(met)
        elif rates_from_training:
            self.update_where(met, counted)
        else:
            measured = counted & ~self.task_units  # no probe asks for a gap
        return logs + [_by_unit("unit_success", *pair) for pair in zip(met, measured, strict=True)]

    def units_drawn(self, batch: Batch) -> Array:
        """(episodes, n_units): the share of each episode's decisions at which a unit counted."""
        starts = np.flatnonzero(batch["t"] == 0)
        decisions = np.add.reduceat(batch["mask"] @ self._members.T, starts, dtype=int)
        return np.asarray(decisions / np.diff(starts, append=batch.rows)[:, None])

    def units_met(self, batch: Batch) -> Array:
        """(episodes, n_units): whether a unit was met by the last decision at which it counted, or else at the end."""
        starts, space = np.flatnonzero(batch["t"] == 0), self._whole_space
        counting = np.where(batch["mask"] @ self._members.T, np.arange(batch.rows)[:, None], -1)
        last = np.maximum.reduceat(counting, starts)
        last = np.where(last < 0, np.flatnonzero(batch["ending"] > 0)[:, None], last)
        return space.met(space.project(batch["new_obs"][last]), batch["goal"][last], self._members)

    @property
    def unit_names(self) -> list[str]:
        """As a report's legend has them."""
        objects = {gap.tobytes(): part for gap, part in self._whole_space.gaps}
        return [
            f"gap to {_in_words(objects[unit.tobytes()])}" if unit.tobytes() in objects else _in_words(unit)
            for unit in self._members
        ]


def _in_words(mask: Array) -> str:
    dims = np.flatnonzero(mask).tolist()
    if len(dims) > 2 and dims[-1] - dims[0] == len(dims) - 1:
        return f"dimensions {dims[0]} to {dims[-1]}"
    return f"dimension{'s' * (len(dims) > 1)} {', '.join(map(str, dims))}"


def _by_unit(label: str, values: Array, wanted: Array) -> dict[str, float]:
    return {f"{label}/{unit}": float(values[unit]) for unit in np.flatnonzero(wanted)}
