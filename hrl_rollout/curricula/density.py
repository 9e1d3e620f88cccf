"""How thickly goals lie, as pure functions."""

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array

_GRID = 10  # steps along each dimension
_NEGLIGIBLE = -60.0  # a lower exponent gives denormal numbers, which are slow
_BLOCK = 2**16  # kernel values worked out at once, so that they stay in the cache


def log_density(goals: Array, points: Array, width: Array) -> Array:
    """The log of the mean of Gaussians around `points`: (n, goal) and (m, goal) to (n,). `width` is σ by dimension."""
    origin = points.mean(0)
    goals, points = (((each - origin) / width).astype(np.float32) for each in (goals, points))
    # One product gives g·p − |p|²/2, which is −|g − p|²/2 but for a term in g alone.
    left = np.column_stack([goals, np.ones(len(goals), np.float32)])
    right = np.vstack([points.T, -np.square(points).sum(1) / 2])
    sums, rows = np.zeros(len(goals)), max(_BLOCK // len(points), 1)
    for start in range(0, len(goals), rows):
        exponents = left[start : start + rows] @ right
        exponents -= (largest := exponents.max(1, keepdims=True))
        kernels = np.exp(np.maximum(exponents, _NEGLIGIBLE, out=exponents), out=exponents)
        sums[start : start + rows] = largest[:, 0] + np.log(kernels.mean(1))
    return np.asarray(sums - np.square(goals).sum(1) / 2 - np.log(np.sqrt(2 * np.pi) * width).sum())


def coverage(goals: Array, space: GoalSpace) -> float:
    """The share of a grid over the space's bounds that holds a goal, averaged over the dimensions taken in pairs."""
    low, high = np.array([space.low, space.high])
    cells = (_GRID * (goals - low) / np.maximum(high - low, 1e-30)).clip(0, _GRID - 1).astype(int)
    pairs = np.split(cells, range(2, space.size, 2), axis=1)
    return float(np.mean([len(np.unique(pair, axis=0)) / _GRID ** pair.shape[1] for pair in pairs]))
