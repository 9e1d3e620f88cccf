"""A row's reward, as a list of terms. Each starts from what those before it have left."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array
from hrl_rollout.replay.rows import moved
from hrl_rollout.replay.settings import ReplaySettings

Range = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)

_STIRRED = 0.1  # tolerances that one step must move the achieved goal to earn the motion bonus
_LEAST_COST = 0.01  # of a miss, however much closer it came, or going in circles would be as good as arriving
_LEAST_SHARE = 0.1  # or errors in the values of very short attempts would outweigh their cost


class Outcomes(NamedTuple):
    """Rows under the goals that they were given. Each array has one entry per row."""

    space: GoalSpace
    collected: int
    """How many rows the level has stored so far."""
    state: Array
    action: Array
    next_state: Array
    goal: Array
    mask: Array
    met: Array
    failed: Array
    """The episode ended here, without success."""
    time: Array
    """The share of the level's longest step that the row took."""
    cost: Array
    """What `info` took off the task's reward, per simulator step of that longest step."""
    reward: Array
    discount: Array


class RewardTerm:
    """Subclasses write `reward`. A term is not saved, so it keeps no state."""

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    def __init__(self, **options: Any) -> None:
        self.options: Any = self.Options.parse(options, type(self).__name__)

    def reward(self, rows: Outcomes) -> Array:
        """`rows.reward`, with this term in it."""
        raise NotImplementedError

    def discount(self, rows: Outcomes) -> Array:
        return rows.discount

    def value_range(self, before: Range) -> Range:
        """What values can be with this term, given what they can be without it."""
        return UNBOUNDED


class Costs(RewardTerm):
    """`unit` is what a cost of 1 takes off this level's reward. Unless any are `expected`, values keep their bounds."""

    def __init__(self, unit: float, expected: bool) -> None:
        self._unit, self._expected = unit, expected

    def value_range(self, before: Range) -> Range:
        return UNBOUNDED if self._expected else before

    def reward(self, rows: Outcomes) -> Array:
        return rows.reward - self._unit * rows.cost


class _Shaping(RewardTerm):
    """A hint on top of rewards of −1 and 0, which leaves the bounds on values as they are."""

    def __init__(self, settings: ReplaySettings) -> None:
        self.settings = settings

    def value_range(self, before: Range) -> Range:
        return before


class MotionBonus(_Shaping):
    def reward(self, rows: Outcomes) -> Array:
        settings = self.settings
        bonus = max(0.0, 1 - rows.collected / (settings.motion_bonus_rows or np.inf)) * settings.motion_bonus
        stirred = moved(rows.space, rows.state, rows.next_state, settings.watched(rows.mask), _STIRRED)
        return np.where(stirred & ~rows.met, rows.reward + bonus, rows.reward)


class PartialCredit(_Shaping):
    def reward(self, rows: Outcomes) -> Array:
        space, watched = rows.space, self.settings.watched(rows.mask)
        earned = watched.any(1) & space.met(space.project(rows.next_state), rows.goal, watched)
        return np.where(earned & ~rows.met, self.settings.partial_credit - 1, rows.reward)


class ProgressBonus(_Shaping):
    def reward(self, rows: Outcomes) -> Array:
        space = rows.space
        offsets = (space.offset(space.project(each), rows.goal) * rows.mask for each in (rows.state, rows.next_state))
        before, after = (np.linalg.norm(offset, axis=1) for offset in offsets)
        shaped = rows.reward + self.settings.progress_bonus * (before - after) / space.tolerance
        return np.where(rows.met, rows.reward, np.minimum(shaped, -_LEAST_COST))


class TiltCost(_Shaping):
    def __init__(self, settings: ReplaySettings, tilt: Callable[[Array], Array]) -> None:
        super().__init__(settings)
        self._tilt = tilt

    def reward(self, rows: Outcomes) -> Array:
        return np.asarray(rows.reward - self.settings.tilt_cost * self._tilt(rows.next_state) * ~rows.met)


class Duration(_Shaping):
    """Each row, even one that arrives, costs and is discounted by the time that it took."""

    def reward(self, rows: Outcomes) -> Array:
        arrived = rows.met & (rows.discount == 0)
        return np.asarray(self._share(rows) * (rows.reward - arrived))

    def discount(self, rows: Outcomes) -> Array:
        return np.asarray(rows.discount ** self._share(rows))

    def _share(self, rows: Outcomes) -> Array:
        return np.asarray(_LEAST_SHARE + (1 - _LEAST_SHARE) * rows.time, np.float32)
