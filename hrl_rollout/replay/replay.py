"""One level's replay: from its episodes to the rows that it learns from."""

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import Facts, ReplayBuffer
from hrl_rollout.replay.hindsight import relabel, remask
from hrl_rollout.replay.rows import Rules, as_parent, by_duration, child_columns, draw_rows, moved, score, with_bonuses
from hrl_rollout.replay.settings import ReplaySettings

_KEPT = ("obs", "new_obs", "actions", "goal", "mask", "terminateds", "success", "child_reached", "info")


class ReplayView(Facts):
    """What a learner samples from: the facts, and the level's own ways to draw, relabel and score them."""

    def __init__(self, buffer: ReplayBuffer, settings: ReplaySettings, rules: Rules) -> None:
        super().__init__(buffer, rules.space)
        self._settings, self._rules = settings, rules
        self.mixture = {kind(): weight for kind, weight in settings.relabel.strategies()}

    def draw(self, updates: int, batch_size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Row numbers of shape (updates, batch_size), their goals, and which stand for a failed subgoal test."""
        rows, penalty = draw_rows(self._buffer, updates * batch_size, self._settings.moved_share, rng)
        rows, goals = relabel(self, rows, penalty, self.mixture, rng)
        shape = (updates, batch_size)
        return rows.reshape(shape), goals.reshape(*shape, self.goal_space.size), penalty.reshape(shape)

    def masks(self, rows: Array, rng: np.random.Generator) -> Array | None:
        """What to replay the rows under, unless each keeps its own."""
        shares = self._settings.full_goal_share, self._settings.other_mask_share
        return remask(self, rows, *shares, rng) if any(shares) else None

    def transitions(
        self, rows: Array, goals: Array, penalty: Array | bool = False, masks: Array | None = None
    ) -> Transitions:
        """Rows of any shape, masked and scored for `goals`. Those and `penalty` are broadcast to the rows."""
        rules, space, shape, rows = self._rules, self.goal_space, rows.shape, rows.ravel()
        goals = np.broadcast_to(goals, (*shape, space.size)).reshape(len(rows), space.size)
        state, next_state, action, mask = (self.get(name, rows) for name in ("obs", "new_obs", "actions", "mask"))
        mask = mask if masks is None else masks.reshape(mask.shape)
        achieved = space.project(next_state)
        goal, next_goal = masked_goal(goals, space.project(state), mask), masked_goal(goals, achieved, mask)
        reward, terminal = score(self._buffer, rows, achieved, next_goal, rules)
        flat = Transitions(state, goal, action, reward, np.float32(rules.gamma) * ~terminal, next_state, next_goal)
        if rules.value_bound:
            flat = with_bonuses(flat, mask, space, self._settings, self._buffer.end)
            if rules.tilt and (cost := self._settings.tilt_cost):
                flat = flat._replace(reward=flat.reward - cost * rules.tilt(next_state) * (flat.reward < 0))
        if rules.subgoal_space:
            if self._settings.count_steps and rules.value_bound:
                flat = by_duration(flat, self.get("steps", rows) / rules.longest_step)
            cost = self._settings.subgoal_penalty or rules.value_bound or 1 / max(1 - rules.gamma, 1e-4)
            penalty = np.broadcast_to(penalty, shape).ravel()
            flat = as_parent(flat, self.get("child_reached", rows), penalty, rules.subgoal_space, cost)
        return Transitions(*(column.reshape(*shape, *column.shape[1:]) for column in flat))


class Replay:
    """`columns` are kept beside the usual ones. `child/NAME` is the column NAME of each row's child rows."""

    def __init__(self, settings: ReplaySettings, rules: Rules, columns: tuple[str, ...] = ()) -> None:
        rules = rules._replace(ends_on_arrival=rules.ends_on_arrival or settings.absorbing_goal)
        self.settings, self.rules = settings, rules
        self.buffer = ReplayBuffer(settings.capacity, flags=("moved", "penalised"))
        self.view = ReplayView(self.buffer, settings, rules)
        self.columns = columns + tuple(name for strategy in self.view.mixture for name in strategy.replay_columns)
        self.columns += ("steps",) * settings.count_steps

    @property
    def shards(self) -> list[ReplayBuffer]:
        return [self.buffer]

    @property
    def ready(self) -> bool:
        return len(self.buffer) > 0 and self.buffer.end >= self.settings.warm_up

    def latest(self, count: int) -> dict[str, Array]:
        """The newest rows that this rank holds, if any."""
        return next((shard.since(shard.end - count) for shard in self.shards if len(shard)), {})

    def add(self, batch: Batch, below: Batch | None = None) -> None:
        """Store whole episodes. `below` holds the child's attempts during them."""
        starts = np.flatnonzero(batch["t"] == 0)
        lengths = np.diff(starts, append=batch.rows)
        watched = self.settings.watched(batch["mask"])
        away = moved(self.rules.space, batch["obs"][starts].repeat(lengths, 0), batch["new_obs"], watched)
        columns = {name: batch[name] for name in (*_KEPT, *self.columns) if name in batch}
        if "task_goal" in self.columns:  # recorded only where a curriculum may have replaced it
            columns.setdefault("task_goal", batch["goal"])
        if below and (names := [name for name in below if f"child/{name}" in self.columns]):
            columns |= child_columns(batch, below, names, self.rules.child_horizon or 0)
        derived = {
            "rewards": batch["rewards"].astype(np.float32),
            "t": batch["t"].astype(np.int32),
            "remaining": (lengths.repeat(lengths) - 1 - batch["t"]).astype(np.int32),
            "moved": np.logical_or.reduceat(away, starts).repeat(lengths),
            # Only a child that used up its horizon without noise has shown that it cannot get there.
            "penalised": batch["tested"] & (batch["child_ending"] == Ending.EXHAUSTED),
        }
        self.buffer.add(columns | derived)

    def sample(self, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        """Rows of shape (updates, batch_size, ...)."""
        rows, goals, penalty = self.view.draw(updates, batch_size, rng)
        return self.view.transitions(rows, goals, penalty, self.view.masks(rows, rng))
