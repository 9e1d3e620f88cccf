"""The built-in terms that shape rewards of −1 and 0."""

from collections.abc import Callable, Iterator

import numpy as np

from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import Array
from hrl_rollout.replay.rows import moved
from hrl_rollout.replay.settings import ReplaySettings
from hrl_rollout.replay.terms import Outcomes, Range, RewardTerm

_STIRRED = 0.1  # tolerances that one step must move the achieved goal to earn the motion bonus
_LEAST_COST = 0.01  # of a miss, however much closer it came, or going in circles would be as good as arriving
_LEAST_SHARE = 0.1  # or errors in the values of very short attempts would outweigh their cost


def shaping_terms(replay: ReplaySettings, policy: Policy) -> Iterator[RewardTerm]:
    """Those that the keys of `replay` ask for."""
    if replay.motion_bonus:
        yield MotionBonus(replay)
    if replay.partial_credit:
        yield PartialCredit(replay)
    if replay.progress_bonus:
        yield ProgressBonus(replay)
    if replay.tilt_cost and (body := getattr(policy.options, "body_frame", None)):
        yield TiltCost(replay, body.tilt)
    if replay.count_steps and policy.child_policy and not policy.action_space.choices:
        yield Duration(replay)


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
