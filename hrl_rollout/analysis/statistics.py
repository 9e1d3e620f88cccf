"""Statistics over a handful of runs (after Agarwal et al., arXiv:2108.13264)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from hrl_rollout.core.types import Array
from hrl_rollout.runs.scores import interval

RESAMPLES = 2000
MAX_POINTS = 80  # per curve


class Estimate(NamedTuple):
    """The interquartile mean and its 95% interval."""

    value: Array
    low: Array
    high: Array


class Curve(NamedTuple):
    x: Array
    y: Estimate
    runs: Array
    """How many runs each point rests on."""


def iqm(values: Array, axis: int = 0) -> Array:
    """The mean without the lowest and the highest quarter, each rounded down to whole runs."""
    return np.asarray(stats.trim_mean(values, 0.25, axis=axis))


def estimate(values: Array, episodes: int = 0) -> Estimate:
    """(runs, ...) to (...), by a seeded percentile bootstrap over runs. One run has no interval: NaN.

    Runs that agree leave a bootstrap no width, so for success rates over `episodes` each, it is widened to Wilson's.
    """
    unknown = np.full(values.shape[1:], np.nan)
    if len(values) < 2:
        return Estimate(values[0] if len(values) else unknown, unknown, unknown)
    values = np.sort(values, axis=0)  # so that the order of the runs does not matter
    result = stats.bootstrap((values,), iqm, n_resamples=RESAMPLES, method="percentile", rng=np.random.default_rng(0))
    value, (low, high) = iqm(values), result.confidence_interval
    if episodes:
        least, most = np.vectorize(interval)(value, episodes * len(values))
        low, high = np.minimum(low, least), np.maximum(high, most)
    return Estimate(value, low, high)


def curve(series: Sequence[tuple[Array, Array]], held: Sequence[bool], episodes: int = 0) -> Curve | None:
    """Runs' (x, y) as one curve, from where the last of them starts to where the last ends.

    Runs are interpolated linearly. After its last point a run keeps its value if `held`, and else drops out.
    """
    runs = [(x, y, hold) for (x, y), hold in zip(series, held, strict=True) if len(x)]
    if not runs:
        return None
    grid = np.unique(np.concatenate([x for x, _, _ in runs]))
    grid = grid[grid >= max(x[0] for x, _, _ in runs)]
    if len(grid) > MAX_POINTS:
        grid = np.linspace(grid[0], grid[-1], MAX_POINTS)
    table = np.array([np.interp(grid, x, y, right=y[-1] if hold else np.nan) for x, y, hold in runs])
    counts = np.isfinite(table).sum(axis=0)
    result = np.empty((3, len(grid)))
    for count in np.unique(counts):  # runs only ever drop out, so equal counts mean the same runs
        stretch = table[:, counts == count]
        result[:, counts == count] = estimate(stretch[np.isfinite(stretch[:, 0])], episodes)
    return Curve(grid, Estimate(*result), counts)


def first_reaching(x: Array, y: Array, threshold: float) -> float:
    """The first x at which y is at least `threshold`; infinity if there is none."""
    return float(x[y >= threshold - 1e-9].min(initial=math.inf))
