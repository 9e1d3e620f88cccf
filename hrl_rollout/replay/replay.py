"""One level's replay: from its episodes to the rows that it learns from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.goal_space import GoalSpace, masked_goal
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.hindsight import relabel
from hrl_rollout.replay.settings import ReplaySettings

_STIRRED = 0.1  # tolerances that one step must move the achieved goal to earn the motion bonus
_LEAST_COST = 0.01  # of a miss, however much closer it came: a reward of 0 means that the goal is met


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
    """Set for parents."""


class Replay:
    def __init__(self, settings: ReplaySettings, rules: Rules) -> None:
        self.settings = settings
        self.rules = rules
        self.buffer = ReplayBuffer(settings.capacity, flags=("moved", "penalised"))
        dims = settings.moved_dims
        self._watched = np.array([dims is None or dim in dims for dim in range(rules.space.size)], bool)

    @property
    def shards(self) -> list[ReplayBuffer]:
        return [self.buffer]

    @property
    def ready(self) -> bool:
        return len(self.buffer) > 0 and self.buffer.end >= self.settings.warm_up

    def add(self, batch: Batch) -> None:
        """Store whole episodes."""
        starts = np.flatnonzero(batch["t"] == 0)
        lengths = np.diff(starts, append=batch.rows)
        away = self._moved(batch["obs"][starts].repeat(lengths, 0), batch["new_obs"], batch["mask"])
        moved = np.logical_or.reduceat(away, starts)
        kept = (
            "obs",
            "new_obs",
            "actions",
            "goal",
            "mask",
            "terminateds",
            "success",
            "child_reached",
            "info",
        )
        columns = {name: batch[name] for name in kept if name in batch}
        self.buffer.add(
            columns
            | {
                "rewards": batch["rewards"].astype(np.float32),
                "t": batch["t"].astype(np.int32),
                "remaining": (lengths.repeat(lengths) - 1 - batch["t"]).astype(np.int32),
                "moved": moved.repeat(lengths),
                # Only a child that used up its horizon without noise has shown that it cannot get there.
                "penalised": batch["tested"] & (batch["child_ending"] == Ending.EXHAUSTED),
            }
        )

    def sample(self, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        """Rows of shape (updates, batch_size, ...)."""
        buffer, count = self.buffer, updates * batch_size
        rows = buffer.draw(count, rng)
        if self.settings.moved_share and buffer.count("moved"):
            rows = np.where(rng.random(count) < self.settings.moved_share, buffer.draw(count, rng, "moved"), rows)
        # A failed subgoal test is an extra row, and as likely to be drawn as any other.
        penalty = np.zeros(count, bool)
        if extra := buffer.count("penalised"):
            penalty = rng.random(count) < extra / (len(buffer) + extra)
            rows[penalty] = buffer.draw(int(penalty.sum()), rng, "penalised")
        goals = relabel(buffer, rows, self.settings.relabel, self.rules.space, rng)
        flat = self._transitions(rows, goals, penalty)
        return Transitions(*(column.reshape(updates, batch_size, *column.shape[1:]) for column in flat))

    def _transitions(self, rows: Array, goals: Array, penalty: Array) -> Transitions:
        rules, get = self.rules, self.buffer.get
        state, next_state, action, mask = (get(name, rows) for name in ("obs", "new_obs", "actions", "mask"))
        achieved = rules.space.project(next_state)
        goal, next_goal = (
            masked_goal(goals, rules.space.project(state), mask),
            masked_goal(goals, achieved, mask),
        )
        reward, terminal = self._score(rows, achieved, next_goal)
        if rules.value_bound:
            self._add_bonuses(reward, state, next_state, goals, mask)

        if rules.subgoal_space:  # Levy et al., arXiv:1712.00948
            missed = ~get("child_reached", rows) & ~penalty
            action = np.where(missed[:, None], rules.subgoal_space.project(next_state), action)
            reward[penalty] = -(self.settings.subgoal_penalty or rules.value_bound or 1 / max(1 - rules.gamma, 1e-4))
            terminal |= penalty
        discount = np.float32(rules.gamma) * ~terminal
        return Transitions(state, goal, action, reward, discount, next_state, next_goal)

    def _add_bonuses(self, reward: Array, state: Array, next_state: Array, goal: Array, mask: Array) -> None:
        """Soften a missed goal's −1 where the block has moved, or lies at its goal. Masked dimensions earn nothing."""
        settings, space, missed = self.settings, self.rules.space, reward == -1
        fade = max(0.0, 1 - self.buffer.end / (settings.motion_bonus_rows or np.inf))
        if bonus := fade * settings.motion_bonus:
            reward[missed & self._moved(state, next_state, mask, _STIRRED)] += bonus
        if settings.partial_credit:
            counted = mask & self._watched
            earned = counted.any(1) & space.met(space.project(next_state), goal, counted)
            reward[missed & earned] = settings.partial_credit - 1
        if settings.progress_bonus:
            offsets = (space.offset(space.project(each), goal) * mask for each in (state, next_state))
            before, after = (np.linalg.norm(offset, axis=1) for offset in offsets)
            shaped = reward + settings.progress_bonus * (before - after) / space.tolerance
            reward[missed] = np.minimum(shaped[missed], -_LEAST_COST)

    def _moved(self, before: Array, after: Array, mask: Array, tolerances: float = 1.0) -> Array:
        """Whether the achieved goal differs between two states by more than so many of its tolerances."""
        space = self.rules.space
        start = space.project(before)
        magnified = start + space.offset(start, space.project(after)) / tolerances
        return ~space.met(start, magnified, mask & self._watched)

    def _score(self, rows: Array, achieved: Array, goal: Array) -> tuple[Array, Array]:
        """Reward and termination, recomputed for the goal. A time limit is never terminal."""
        rules, get = self.rules, self.buffer.get
        terminated = get("terminateds", rows)
        if not rules.space.size:
            return get("rewards", rows), terminated
        if rules.task_reward:
            reward = rules.task_reward(achieved, goal, get("info", rows) if "info" in self.buffer else None)
            pure = rules.value_bound and "info" not in self.buffer  # `info` may add a cost to the 0
            met = reward == 0 if pure else rules.space.met(achieved, goal)
        else:
            met = rules.space.met(achieved, goal)
            reward = met.astype(np.float32) - 1
        # An episode that ended by succeeding says nothing about another goal. One that failed ends them all.
        failed = terminated & ~get("success", rows)
        if rules.value_bound:
            reward[failed & ~met] = -rules.value_bound  # or dying would be a way to stop losing 1 per step
        return reward, failed | (met & (terminated | rules.ends_on_arrival))
