"""Goal relabelling as one mixture over row numbers (Andrychowicz et al., arXiv:1707.01495)."""

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.settings import Mixture

SOURCES = tuple(Mixture.model_fields)
REAL, FUTURE, FINAL, EPISODE, ACTUAL, ACHIEVED = range(len(SOURCES))


def relabel(buffer: ReplayBuffer, rows: Array, mixture: Mixture, space: GoalSpace, rng: np.random.Generator) -> Array:
    """A goal for each row, from a source drawn per row: (rows,) to (rows, goal)."""
    weights = np.cumsum([getattr(mixture, source) for source in SOURCES])
    source = weights.searchsorted(rng.random(len(rows)) * weights[-1], side="right")

    episode_first = np.maximum(rows - buffer.get("t", rows), buffer.first)
    episode_last = rows + buffer.get("remaining", rows)
    lowest = np.choose(source, [rows, rows, episode_last, episode_first, buffer.first, buffer.first])
    highest = np.choose(source, [rows, episode_last, episode_last, episode_last, buffer.end - 1, buffer.end - 1])
    donors = rng.integers(lowest, highest + 1)

    pursued = (source == REAL) | (source == ACTUAL)
    return np.where(pursued[:, None], buffer.get("goal", donors), space.project(buffer.get("new_obs", donors)))
