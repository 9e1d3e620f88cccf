"""One level's replay: from its episodes to the rows that it learns from."""

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.environment import Ending, cost_columns
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.anchors import AnchoredBuffer
from hrl_rollout.replay.buffer import Facts, ReplayBuffer
from hrl_rollout.replay.frames import FrameBuffer
from hrl_rollout.replay.hindsight import relabel, remask
from hrl_rollout.replay.rows import child_columns, draw_rows, moved
from hrl_rollout.replay.scoring import Rules, as_parent, outcomes, with_endings, with_terms, worst_step
from hrl_rollout.replay.settings import ReplaySettings

_KEPT = "obs new_obs actions goal mask terminateds success child_reached steps info last_cost".split()
_FLAGS = ("moved", "penalised")


class ReplayView(Facts):
    """What a learner samples from: the facts, and the level's own ways to draw, relabel and score them."""

    def __init__(self, buffer: ReplayBuffer, settings: ReplaySettings, rules: Rules) -> None:
        super().__init__(buffer, rules.space)
        self._settings, self._rules = settings, rules
        self.mixture = {kind(): weight for kind, weight in settings.relabel.strategies()}
        self._drawn: Array = np.zeros(0)
        self._drawn_masks: Array = np.zeros(0)

    def sample(self, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        return self.transitions(*self.draw(updates, batch_size, rng))

    def draw(self, updates: int, batch_size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Row numbers of shape (updates, batch_size), their goals, and which stand for a failed subgoal test.

        If these rows are then given to `transitions`, they are replayed under the masks that the settings ask for.
        """
        rows, goals, penalty = self._relabelled(updates * batch_size, rng)
        shape, shares = (updates, batch_size), (self._settings.full_goal_share, self._settings.other_mask_share)
        self._drawn = rows = rows.reshape(shape)
        self._drawn_masks = remask(self, rows, *shares, rng) if any(shares) else self.get("mask", rows)
        return rows, goals.reshape(*shape, self.goal_space.size), penalty.reshape(shape)

    def transitions(self, rows: Array, goals: Array, penalty: Array | bool = False) -> Transitions:
        """Rows of any shape, masked and scored for `goals`. Those and `penalty` are broadcast to the rows."""
        rules, space, shape = self._rules, self.goal_space, rows.shape
        masks = self._drawn_masks if np.array_equal(rows, self._drawn) else self.get("mask", rows)
        rows, size = rows.ravel(), (rows.size, space.size)
        goals, mask = np.broadcast_to(goals, (*shape, space.size)).reshape(size), masks.reshape(size)
        scored = outcomes(self._buffer, rows, goals, mask, rules, self._settings.absorbing_goal)
        scored = with_terms(scored, rules.terms)
        worst = worst_step(scored, rules)
        flat = Transitions(
            state=scored.state,
            goal=masked_goal(goals, space.project(scored.state), mask),
            action=scored.action,
            reward=with_endings(scored, rules, worst),
            discount=scored.discount,
            next_state=scored.next_state,
            next_goal=scored.goal,
            met=scored.met,
            cloning=self.get("cloning", rows) if "cloning" in self._buffer else np.zeros(len(rows), np.float32),
            offline=np.full(len(rows), self._buffer.end == 0),
        )
        if rules.subgoal_space:
            cost = (self._settings.subgoal_penalty or rules.lasting) * max(-worst, 1)  # or a miss would save the costs
            penalty = np.broadcast_to(penalty, shape).ravel()
            flat = as_parent(flat, self.get("child_reached", rows), penalty, rules.subgoal_space, cost)
        return Transitions(*(column.reshape(*shape, *column.shape[1:]) for column in flat))

    def _relabelled(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        rows, penalty = draw_rows(self._buffer, count, self._settings.moved_share, rng)
        return *relabel(self, rows, penalty, self.mixture, rng), penalty


class Replay:
    """`columns` are kept beside the usual ones. `child/NAME` is the column NAME of each row's child rows.

    `pictures` is where a state has those, if it does.
    """

    def __init__(
        self, settings: ReplaySettings, rules: Rules, columns: tuple[str, ...] = (), pictures: slice | None = None
    ) -> None:
        self.settings, self.rules, capacity = settings, rules, settings.capacity
        self.buffer = FrameBuffer(capacity, _FLAGS, pictures) if pictures else ReplayBuffer(capacity, _FLAGS)
        if learned := rules.learned_spaces:
            self.buffer = AnchoredBuffer(capacity, _FLAGS, learned)
        self.view = ReplayView(self.buffer, settings, rules)
        self.columns = columns + tuple(name for strategy in self.view.mixture for name in strategy.replay_columns)

    @property
    def shards(self) -> list[ReplayBuffer]:
        return [self.buffer]

    @property
    def ready(self) -> bool:
        return len(self.buffer) > 0 and self.buffer.end >= self.settings.warm_up

    def latest(self, count: int, *columns: str) -> dict[str, Array]:
        """The newest rows that this rank holds, if any."""
        for shard in filter(len, self.shards):
            return {
                name: shard.get(name, np.arange(max(shard.first, shard.end - count), shard.end)) for name in columns
            }
        return {}

    def add(self, batch: Batch, below: Batch | None = None) -> None:
        """Store whole episodes. `below` holds the child's attempts during them."""
        starts = np.flatnonzero(batch["t"] == 0)
        lengths = np.diff(starts, append=batch.rows)
        watched = self.settings.watched(batch["mask"] & self.rules.space.task_mask)
        away = moved(self.rules.space, batch["obs"][starts].repeat(lengths, 0), batch["new_obs"], watched)
        columns = {name: batch[name] for name in (*_KEPT, *self.columns) if name in batch} | cost_columns(batch)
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
        return self.view.sample(updates, batch_size, rng)
