"""Where a tower episode's blocks start, and where its goal wants them and the gripper. Lengths in metres."""

import math

import numpy as np

from hrl_rollout.tasks.base import Floats
from hrl_rollout.tasks.tower_model import BLOCK_SIZE, GRIPPER_START, TABLE_HEIGHT

SPACING = 0.1  # between places on the table: the open fingers fit round one block without touching the next
ABOVE_TOWER = 0.15
RESTING_HEIGHT = TABLE_HEIGHT + BLOCK_SIZE / 2

_RANDOM_GRIPPER_HEIGHTS = (RESTING_HEIGHT, 0.75)
_DRAWS_PER_LAYOUT = 200


def draw_blocks(rng: np.random.Generator, n_objects: int, tower_height: int) -> tuple[Floats, Floats]:
    """Starts and targets, each (n_objects, 3). The first `tower_height` targets form the tower, bottom up.

    No target lies near a start, so the blocks can be moved once each, in order.
    """
    places = _draw_places(rng, 2 * n_objects - tower_height + 1, _half_extent(n_objects))
    tower = places[n_objects] + np.outer(np.arange(tower_height), [0.0, 0.0, BLOCK_SIZE])
    return places[:n_objects], np.concatenate((tower, places[n_objects + 1 :]))


def draw_gripper_target(rng: np.random.Generator, block_targets: Floats) -> Floats:
    """A point in reach at which the gripper is clear of every block's target."""
    half = _half_extent(len(block_targets))
    while True:
        point = np.append(GRIPPER_START[:2] + rng.uniform(-half, half), rng.uniform(*_RANDOM_GRIPPER_HEIGHTS))
        offsets = point - block_targets
        if np.all((np.hypot(offsets[:, 0], offsets[:, 1]) >= SPACING) | (offsets[:, 2] >= 1.5 * BLOCK_SIZE)):
            return point


def _half_extent(n_objects: int) -> Floats:
    """Half the sides of the area in use; more than six places need a wider one."""
    return np.array([0.12, 0.15 if n_objects <= 3 else 0.25])


def _draw_places(rng: np.random.Generator, count: int, half_extent: Floats) -> Floats:
    """(count, 3) resting positions, at least SPACING apart."""
    while True:  # early picks can leave no room for the last, so start over now and then
        places: list[list[float]] = []
        candidates = GRIPPER_START[:2] + rng.uniform(-half_extent, half_extent, (_DRAWS_PER_LAYOUT, 2))
        for candidate in candidates.tolist():
            if all(math.dist(candidate, place) >= SPACING for place in places):
                places.append(candidate)
            if len(places) == count:
                # Late picks are pushed to the edges; shuffling spreads that over starts and targets alike.
                return np.column_stack((rng.permutation(places), np.full(count, RESTING_HEIGHT)))
