"""Work out a goal space from a success test, since environments do not declare one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from hrl_rollout.core.goal_space import GoalGroup, GoalSpace
from hrl_rollout.core.types import Array

SuccessTest = Callable[[Array, Array], bool]
"""Whether one achieved goal meets one desired goal."""

UNLIMITED = 1e9
"""The tolerance of a dimension that the test ignores."""

GUESSED_TOLERANCE = 0.05
"""Of the widest goal dimension, where no test tells."""

_SMALLEST = 1e-9
_DISPUTED = 0.25  # a ball that stands in for a box or a diamond stays below this
_DIRECTIONS = 100
_DISTANCES = (1e-5, *np.geomspace(0.01, 1, 33))  # in spans of the goals
_WITNESSES = 3
_SYMMETRIC = 0.02  # of a region's half width
_WIDE = 0.5  # of the goals' span: the middle of a wider region may lie out of reach


def fitting_groups(met: SuccessTest, samples: Array) -> tuple[GoalGroup, ...] | None:
    """The groups that measuring finds around the region's centre, or None if they judge otherwise than `met` does."""
    centre, size = region_centre(met, samples), samples.shape[1]

    def centred(achieved: Array, goal: Array) -> bool:
        return met(achieved + centre, goal)

    groups = measure_groups(centred, samples)
    if centre.any() and size <= 3 and all(group.metric == "euclidean" for group in groups):
        # A route to a place needs all its coordinates, even where a half-space leaves some free.
        groups = (GoalGroup(dims=tuple(range(size)), tolerance=min(group.tolerance for group in groups)),)
    space = GoalSpace(dims=tuple(range(size)), low=(0,) * size, high=(0,) * size, groups=groups)

    def disputed(achieved: Array, goal: Array) -> bool:
        """A region may go on beyond the groups, as long as it is in one piece."""
        if space.met(achieved, goal):
            return not centred(achieved, goal)
        return centred(achieved, goal) and not all(centred(between, goal) for between in np.linspace(goal, achieved, 9))

    return groups if np.mean(list(map(disputed, np.roll(samples, 1, axis=0), samples))) <= _DISPUTED else None


def measure_groups(met: SuccessTest, samples: Array) -> tuple[GoalGroup, ...]:
    """Find tolerances, metrics and which dimensions share a distance, around one of `samples`."""
    goal = next((sample for sample in samples if met(sample, sample)), samples[0])
    axes = np.eye(len(goal))
    groups = [_quaternion_group(met, goal, dims) for dims in quaternions(samples)]
    free = [dim for dim in range(len(goal)) if all(dim not in group.dims for group in groups)]

    def passes(direction: Array, size: float) -> bool:
        """Both ways, since a test that rounds or clips may allow any offset to one side."""
        return met(goal + size * direction, goal) and met(goal - size * direction, goal)

    reach = {dim: _threshold(partial(passes, axes[dim])) for dim in free}
    while free:
        first, *others = free
        tolerance = reach[first]
        # Two offsets of 0.8 pass one by one, but not as one Euclidean distance.
        dims = [first] + [
            dim
            for dim in others
            if np.isclose(reach[dim], tolerance, rtol=0.01, atol=0)
            and not passes(axes[first] + axes[dim], 0.8 * tolerance)
        ]
        wraps = tolerance < np.pi and passes(axes[first], 2 * np.pi)
        groups.append(GoalGroup(dims=tuple(dims), tolerance=tolerance, metric="angle" if wraps else "euclidean"))
        free = [dim for dim in others if dim not in dims]
    return tuple(sorted(groups, key=lambda group: group.dims))


def region_centre(met: SuccessTest, samples: Array) -> Array:
    """A point well inside the region, as an offset from the desired goal. It is 0 unless several goals agree on it."""
    span, centred = float(np.ptp(samples, axis=0).max()), np.zeros(samples.shape[1])
    if (samples == samples.round()).all():
        return centred
    inside = _inside(met, samples, span)
    goals = [goal for goal in np.unique(samples, axis=0) if met(goal + inside, goal)]
    if len(goals) < 2 or not (centre := _middle(met, goals[0], inside, span)).any():
        return centred
    others = np.linspace(1, len(goals) - 1, _WITNESSES).astype(int)
    agreed = all(np.allclose(_middle(met, goals[row], inside, span), centre, rtol=0.05, atol=0) for row in others)
    return np.array([float(f"{value:.4g}") for value in centre]) if agreed else centred


def _inside(met: SuccessTest, samples: Array, span: float) -> Array:
    """The shortest offset that is found to lie within the region, or else 0."""
    size = samples.shape[1]
    goal = next((sample for sample in samples if met(sample, sample)), samples[0])
    axes = np.vstack([np.ones(size), np.eye(size)])
    directions = np.vstack([axes, -axes, np.random.default_rng(0).normal(size=(_DIRECTIONS, size))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    offsets = (span * distance * direction for distance in _DISTANCES for direction in directions)
    return next((offset for offset in offsets if met(goal + offset, goal)), np.zeros(size))


def _middle(met: SuccessTest, goal: Array, inside: Array, span: float) -> Array:
    """Move to the middle of the region along each axis in turn. In a wide one, stay near the desired goal."""
    centre = inside.copy()

    def passes(direction: Array, size: float) -> bool:
        return met(goal + centre + size * direction, goal)

    for dim, axis in enumerate(np.eye(len(goal))):
        below, above = (_threshold(partial(passes, sign * axis)) for sign in (-1, 1))
        low, high = centre[dim] - below, centre[dim] + above
        room = (high - low) / 2 if high - low <= _WIDE * span else GUESSED_TOLERANCE * span
        at = min(max(0, low + room), high - room)
        centre[dim] = at if abs(at) > _SYMMETRIC * room else 0
    return centre


def cut_at_keys(groups: Sequence[GoalGroup], sizes: Iterable[int]) -> tuple[GoalGroup, ...]:
    """The groups, with none across two keys of a goal that is a dict. `sizes` are the keys'."""
    ends = np.cumsum(list(sizes))
    return tuple(
        group.model_copy(update={"dims": tuple(dims)})
        for group in groups
        for _, dims in groupby(group.dims, lambda dim: ends.searchsorted(dim, side="right"))
    )


def tolerances_in_words(space: GoalSpace) -> str:
    """As in "Goals are met within 0.05"."""
    limited = [group for group in space.groups if group.tolerance < UNLIMITED]
    within = ", ".join(dict.fromkeys(f"{group.tolerance:g}" for group in limited))
    free = space.size - sum(len(group.dims) for group in limited)
    if space.centre:
        within += f" of a point ({', '.join(f'{value:g}' for value in space.centre)}) from the desired goal"
    return f"within {within}{f' ({free} of them anywhere)' if free else ''}" if limited else "anywhere"


def _threshold(passes: Callable[[float], bool], largest: float = UNLIMITED) -> float:
    """The size up to which `passes` holds, to four digits. It doubles upwards, as angles pass again later."""
    high = _SMALLEST
    while passes(high):
        if (high := 2 * high) > largest:
            return largest
    low = high / 2
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return float(f"{high:.4g}")


def quaternions(samples: Array) -> list[tuple[int, ...]]:
    """Runs of four real-valued dimensions whose norm is always 1, from the end backwards."""
    found, end = [], samples.shape[1]
    while end >= 4:
        window = samples[:, end - 4 : end]
        if np.allclose(np.linalg.norm(window, axis=1), 1, atol=1e-4) and (window != window.round()).any():
            found.append(tuple(range(end - 4, end)))
            end -= 3
        end -= 1
    return found


def _quaternion_group(met: SuccessTest, goal: Array, dims: tuple[int, ...]) -> GoalGroup:
    w, x, y, z = quaternion = goal[list(dims)]
    perpendiculars = np.array([[-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])

    def passes(angle: float) -> bool:
        turned = np.tile(goal, (3, 1))
        turned[:, dims] = np.cos(angle / 2) * quaternion + np.sin(angle / 2) * perpendiculars
        return all(met(row, goal) for row in turned)

    return GoalGroup(dims=dims, tolerance=_threshold(passes, np.pi), metric="quaternion")
