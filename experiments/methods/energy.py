"""Energy-based hindsight (Zhao and Tresp, arXiv:1810.01363): replay most the episodes that did most work."""

import numpy as np

from hrl_rollout import Relabeller

GRAVITY = 9.81  # m/s²
STEP_SECONDS = 0.04
MOST_WORK = 0.5  # J/kg that one step can count for, so that a single jolt does not outweigh all else


def work(paths):
    """The energy that a unit mass gained along each path, ignoring losses: (paths, steps, xyz) to (paths,)."""
    speed = np.linalg.norm(np.diff(paths, axis=1), axis=2) / STEP_SECONDS
    energy = GRAVITY * paths[:, 1:, 2] + speed**2 / 2
    return np.diff(energy, axis=1).clip(0, MOST_WORK).sum(1)


class Energy(Relabeller):
    """For goals that are positions. It resamples the drawn rows by their episodes' work, and keeps `future` goals."""

    def choose(self, replay, rows, rng):
        first, last = replay.episode_bounds(rows)
        first, one_row, episode_of_row = np.unique(first, return_index=True, return_inverse=True)
        last = last[one_row]
        steps = np.arange((last - first).max() + 1)
        paths = replay.achieved(np.minimum(first[:, None] + steps, last[:, None]))  # a short one rests at its end
        priority = work(paths.astype(float))[episode_of_row] + 1e-9  # uniform while nothing has moved
        return rng.choice(rows, len(rows), p=priority / priority.sum())
