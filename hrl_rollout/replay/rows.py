"""The steps from episodes to stored rows, and from those to rewards, each a pure function."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.settings import ReplaySettings

_STIRRED = 0.1  # tolerances that one step must move the achieved goal to earn the motion bonus
_LEAST_COST = 0.01  # of a miss, however much closer it came: a reward of 0 means that the goal is met
_LEAST_SHARE = 0.1  # or errors in the values of very short attempts would outweigh their cost


class Rules(NamedTuple):
    """How a level's rows are scored."""

    space: GoalSpace
    gamma: float
    ends_on_arrival: bool
    value_bound: float | None = None
    """Set where rewards are −1 and 0."""
    task_reward: Callable[[Array, Array, Array | None], Array] | None = None
    """The top level's, from (achieved, goal, info). Other levels ask `space`."""
    subgoal_space: GoalSpace | None = None
    """Set for parents, as is `child_horizon`."""
    child_horizon: int | None = None
    tilt: Callable[[Array], Array] | None = None
    """Of the body in each state, if the policy knows of one."""
    longest_step: int = 1
    """The most simulator steps that one of the level's own takes."""


def child_columns(batch: Batch, below: Batch, names: Iterable[str], horizon: int) -> dict[str, Array]:
    """The child's attempt under each row of `batch`, as (rows, horizon, ...) columns padded with zeros."""
    # Within one simulator, the nth attempt below is the nth step above. Imagined rows have no part in that.
    above, own = (np.flatnonzero(each["eps_id"] >= 0) for each in (batch, below))
    above, own = (real[each["env_id"][real].argsort(stable=True)] for real, each in ((above, batch), (own, below)))
    parents, t = above[np.cumsum(below["t"][own] == 0) - 1], below["t"][own]
    columns: dict[str, Array] = {"child/length": np.bincount(parents, minlength=batch.rows)}
    for name in names:
        columns[f"child/{name}"] = padded = np.zeros((batch.rows, horizon, *below[name].shape[1:]), below[name].dtype)
        padded[parents, t] = below[name][own]
    return columns


def draw_rows(buffer: ReplayBuffer, count: int, moved_share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Row numbers, and which stand for a failed subgoal test. Each such test is an extra row, as likely as any."""
    rows, penalty = buffer.draw(count, rng), np.zeros(count, bool)
    if moved_share and buffer.count("moved"):
        rows = np.where(rng.random(count) < moved_share, buffer.draw(count, rng, "moved"), rows)
    if extra := buffer.count("penalised"):
        penalty = rng.random(len(rows)) < extra / (len(buffer) + extra)
        rows[penalty] = buffer.draw(int(penalty.sum()), rng, "penalised")
    return rows, penalty


def score(buffer: ReplayBuffer, rows: Array, achieved: Array, goal: Array, rules: Rules) -> tuple[Array, Array]:
    """Reward and termination, recomputed for the goal. A time limit is never terminal."""
    terminated = buffer.get("terminateds", rows)
    if not rules.space.size:
        return buffer.get("rewards", rows), terminated
    if rules.task_reward:
        reward = rules.task_reward(achieved, goal, buffer.get("info", rows) if "info" in buffer else None)
        pure = rules.value_bound and "info" not in buffer  # `info` may add a cost to the 0
        met = reward == 0 if pure else rules.space.met(achieved, goal)
    else:
        met = rules.space.met(achieved, goal)
        reward = met.astype(np.float32) - 1
    # An episode that ended by succeeding says nothing about another goal. One that failed ends them all.
    failed = terminated & ~buffer.get("success", rows)
    if rules.value_bound:
        reward[failed & ~met] = -rules.value_bound  # or dying would be a way to stop losing 1 per step
    return reward, failed | (met & (terminated | rules.ends_on_arrival))


def with_bonuses(
    rows: Transitions, mask: Array, space: GoalSpace, settings: ReplaySettings, collected: int
) -> Transitions:
    """Soften a missed goal's −1 where the block has moved, or lies at its goal. Masked dimensions earn nothing."""
    reward, missed, watched = rows.reward.copy(), rows.reward == -1, settings.watched(mask)
    if bonus := max(0.0, 1 - collected / (settings.motion_bonus_rows or np.inf)) * settings.motion_bonus:
        reward[missed & moved(space, rows.state, rows.next_state, watched, _STIRRED)] += bonus
    if settings.partial_credit:
        earned = watched.any(1) & space.met(space.project(rows.next_state), rows.goal, watched)
        reward[missed & earned] = settings.partial_credit - 1
    if settings.progress_bonus:
        offsets = (space.offset(space.project(each), rows.goal) * mask for each in (rows.state, rows.next_state))
        before, after = (np.linalg.norm(offset, axis=1) for offset in offsets)
        shaped = reward + settings.progress_bonus * (before - after) / space.tolerance
        reward[missed] = np.minimum(shaped[missed], -_LEAST_COST)
    return rows._replace(reward=reward)


def by_duration(rows: Transitions, share: Array) -> Transitions:
    """Each row, even one that arrives, costs and is discounted by the `share` of the longest attempt that it took."""
    share = np.asarray(_LEAST_SHARE + (1 - _LEAST_SHARE) * share, np.float32)
    arrived = (rows.reward == 0) & (rows.discount == 0)
    reward = np.where(rows.reward < -1, rows.reward, share * (rows.reward - arrived))
    return rows._replace(reward=reward, discount=rows.discount**share)


def as_parent(rows: Transitions, reached: Array, penalty: Array, subgoal_space: GoalSpace, cost: float) -> Transitions:
    """A missed subgoal becomes what the child achieved, or else costs and is final (Levy et al., arXiv:1712.00948)."""
    action, missed = rows.action.copy(), ~(reached | penalty)
    action[missed, : subgoal_space.size] = subgoal_space.project(rows.next_state[missed])  # a countdown is kept
    return rows._replace(action=action, reward=np.where(penalty, -cost, rows.reward), discount=rows.discount * ~penalty)


def moved(space: GoalSpace, before: Array, after: Array, watched: Array, tolerances: float = 1.0) -> Array:
    """Whether the achieved goal differs between two states by more than so many of its tolerances."""
    start = space.project(before)
    return ~space.met(start, start + space.offset(start, space.project(after)) / tolerances, watched)
