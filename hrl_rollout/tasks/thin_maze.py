"""A point among walls without thickness, from corner to corner (after Pitis et al. 2020). Lengths are in cells."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.tasks.base import Flags, Floats, GoalTask, clip_action

MAX_MOVE = 0.95  # along each axis. Under 1, so a step crosses at most one wall of each direction
TOLERANCE = 0.15
SIZES = range(3, 31)

_CLEARANCE = 0.01  # at which a wall stops the point
_MARGIN = 0.15  # between the walls and a start or goal
_LAYOUTS_TRIED = 1000
_CELL_PIXELS = 32

Cell = tuple[int, int]
Doors = dict[Cell, list[Cell]]


class ThinMazeEnv(GoalTask):
    """Exactly one route joins any two cells. The start lies in the first corner cell, and the goal in the last.

    Args:
        size: Cells along each side.
        layout_seed: Decides the walls, which stay the same in every episode.
        min_route: The fewest cells from start to goal, both counted. By default 3·size − 2; the direct way has
            2·size − 1.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}

    def __init__(
        self, size: int = 10, layout_seed: int = 0, min_route: int | None = None, render_mode: str | None = None
    ) -> None:
        if size not in SIZES:
            raise ValueError(f"size must be a whole number from {SIZES[0]} to {SIZES[-1]}, got {size!r}")
        super().__init__(spaces.Box(0.0, size, (2,), np.float64), [0, 0], [size, size], render_mode)
        self.action_space = spaces.Box(-MAX_MOVE, MAX_MOVE, (2,), np.float32)
        self.size = size
        self.doors, self.route = _draw_maze(size, layout_seed, 3 * size - 2 if min_route is None else min_route)
        self.max_episode_steps = max(5 * size, math.ceil(1.25 * len(self.route)))
        self._position = [0.5, 0.5]

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        return np.asarray(np.square(achieved_goal - desired_goal).sum(-1) < TOLERANCE**2)

    def render(self) -> Any:
        return picture(self.doors, self._position, self.goal, TOLERANCE) if self.render_mode else None

    def _start_episode(self) -> Floats:
        start, goal = self.np_random.uniform(_MARGIN, 1 - _MARGIN, (2, 2))
        self._position = start.tolist()
        return np.asarray(goal + self.size - 1)

    def _advance(self, action: Any) -> None:
        self._position = slide(self.doors, self._position, clip_action(action, 2, MAX_MOVE).tolist())

    def _sense(self) -> tuple[Floats, Floats]:
        return np.array(self._position), np.array(self._position)


def slide(doors: Doors, start: list[float], move: list[float]) -> list[float]:
    """Where a straight move ends. A wall stops the part of it that goes across, and the point slides along."""
    cell, end, crossings = (int(start[0]), int(start[1])), [start[0] + move[0], start[1] + move[1]], []
    for axis in (0, 1):
        if way := math.floor(end[axis]) - cell[axis]:
            border = cell[axis] + (way > 0)
            crossings.append(((border - start[axis]) / move[axis], axis, way, border))
    for _, axis, way, border in sorted(crossings):
        beyond = (cell[0], cell[1] + way) if axis else (cell[0] + way, cell[1])
        if beyond in doors[cell]:
            cell = beyond
        else:
            end[axis] = border - way * _CLEARANCE
    return end


def picture(doors: Doors, position: list[float], goal: Floats, radius: float) -> Any:
    """The point in red and its goal in green, with y upward, as (height, width, 3) bytes."""
    side = math.isqrt(len(doors)) * _CELL_PIXELS + 2
    image = np.zeros((side, side, 3), np.uint8)  # indexed by x, then y
    for cell, neighbours in doors.items():
        for pair in (np.array([cell, other]) * _CELL_PIXELS for other in neighbours):
            (left, bottom), (right, top) = pair.min(0) + 2, pair.max(0) + _CELL_PIXELS
            image[left:right, bottom:top] = 255
    x, y = (np.indices((side, side)) - 0.5) / _CELL_PIXELS
    for (at_x, at_y), colour in ((goal, (60, 170, 60)), (position, (200, 70, 70))):
        image[np.hypot(x - at_x, y - at_y) < radius] = colour
    return np.rot90(image).copy()


def _draw_maze(size: int, seed: int, min_route: int) -> tuple[Doors, list[Cell]]:
    rng = np.random.default_rng(seed)
    for _ in range(_LAYOUTS_TRIED):
        doors = _spanning_tree(size, rng)
        if len(route := _route(doors, (0, 0), (size - 1, size - 1))) >= min_route:
            return doors, route
    raise ValueError(f"none of {_LAYOUTS_TRIED} mazes of size {size} had a route of {min_route} cells; lower min_route")


def _spanning_tree(size: int, rng: np.random.Generator) -> Doors:
    """Kruskal's: in a random order, open each wall that parts two cells not yet joined."""
    doors: Doors = {(x, y): [] for x in range(size) for y in range(size)}
    walls = [((x, y), other) for x, y in doors for other in ((x + 1, y), (x, y + 1)) if other in doors]
    region = {cell: [cell] for cell in doors}
    for one, other in (walls[index] for index in rng.permutation(len(walls))):
        if region[one] is not region[other]:
            doors[one].append(other)
            doors[other].append(one)
            smaller, larger = sorted((region[one], region[other]), key=len)
            larger += smaller
            region |= dict.fromkeys(smaller, larger)
    return doors


def _route(doors: Doors, start: Cell, goal: Cell) -> list[Cell]:
    routes = [[start]]
    while (route := routes.pop())[-1] != goal:
        routes += [[*route, cell] for cell in doors[route[-1]] if cell not in route[-2:]]
    return route
