"""Pure functions over stored rows."""

from collections.abc import Iterable

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer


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


def moved(space: GoalSpace, before: Array, after: Array, watched: Array, tolerances: float = 1.0) -> Array:
    """Whether the achieved goal differs between two states by more than so many of its tolerances."""
    start = space.project(before)
    return ~space.met(start, start + space.offset(start, space.project(after)) / tolerances, watched)
