"""A point with range sensors, in a maze of rooms that is drawn anew for each episode. Lengths are in cells."""

from itertools import pairwise, product
from typing import Any

import numpy as np
from gymnasium import spaces

from hrl_rollout.tasks.base import Flags, Floats, GoalTask, clip_action
from hrl_rollout.tasks.thin_maze import Cell, Doors, picture, slide

MAX_MOVE = 0.75  # along each axis
TOLERANCE = 0.4
RAYS, RANGE = 16, 4.0
ROOMS = range(2, 11)

_ROOM_SIDES = (2, 3, 4)
_MEAN_SIDE = 3
_STEPS_PER_ROOM = 10  # of one side
_MARGIN = 0.2  # between the walls and a start or goal
_ANGLES = 2 * np.pi * (np.arange(RAYS) + 0.5) / RAYS  # so that no ray runs along a wall
_HEADINGS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

Wall = tuple[Cell, Cell]
"""The two cells that it parts, the lower first."""


class ChangingMazeEnv(GoalTask):
    """Each reset draws where the walls run, and one door in the wall between any two neighbouring rooms.

    The observation is the position, and then how far each ray gets, anticlockwise from just above the x axis.
    The start and the goal lie in cells that are at least half the maze's side apart.

    Args:
        rooms: Rooms along each side.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}

    def __init__(self, rooms: int = 3, render_mode: str | None = None) -> None:
        if rooms not in ROOMS:
            raise ValueError(f"rooms must be a whole number from {ROOMS[0]} to {ROOMS[-1]}, got {rooms!r}")
        self.rooms = int(rooms)
        self.size = size = _MEAN_SIDE * self.rooms
        state_space = spaces.Box(0.0, np.array([size] * 2 + [RANGE] * RAYS), dtype=np.float64)
        super().__init__(state_space, [0, 0], [size, size], render_mode)
        self.action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.max_episode_steps = _STEPS_PER_ROOM * self.rooms
        self._position = [0.5, 0.5]
        self.build(set())

    def build(self, walls: set[Wall]) -> None:
        """Put up these inner walls, until the next reset."""
        self.walls = walls
        self._doors: Doors = {(x, y): [] for x, y in product(range(self.size), repeat=2)}
        for x, y in self._doors:
            for other in ((x + 1, y), (x, y + 1)):
                if other in self._doors and ((x, y), other) not in walls:
                    self._doors[x, y].append(other)
                    self._doors[other].append((x, y))
        outer = [_wall(axis, line, at) for axis, line, at in product((0, 1), (0, self.size), range(self.size))]
        self._sensors = RangeSensors([*outer, *walls])

    def goal_met(self, achieved_goal: Floats, desired_goal: Floats) -> Flags:
        return np.asarray(np.square(achieved_goal - desired_goal).sum(-1) < TOLERANCE**2)

    def render(self) -> Any:
        return picture(self._doors, self._position, self.goal, TOLERANCE) if self.render_mode else None

    def _start_episode(self) -> Floats:
        rng = self.np_random
        self.build(_draw_walls(self.rooms, rng))
        cells = np.zeros((2, 2), np.int64)
        while np.linalg.norm(cells[0] - cells[1]) < self.size / 2:
            cells = rng.integers(self.size, size=(2, 2))
        start, goal = cells + rng.uniform(_MARGIN, 1 - _MARGIN, (2, 2))
        self._position = start.tolist()
        return np.asarray(goal)

    def _advance(self, action: Any) -> None:
        self._position = slide(self._doors, self._position, (MAX_MOVE * clip_action(action, 2)).tolist())

    def _sense(self) -> tuple[Floats, Floats]:
        position = np.array(self._position)
        return np.concatenate([position, self._sensors(position)]), position


class RangeSensors:
    def __init__(self, walls: list[Wall]) -> None:
        lower, upper = np.array(walls, np.float64).swapaxes(0, 1)
        self._centres, self._across = (lower + upper + 1) / 2, upper - lower
        self._along = 1 - self._across
        self._approach = _HEADINGS @ self._across.T  # (rays, walls), as is the next
        self._drift = _HEADINGS @ self._along.T

    def __call__(self, position: Floats) -> Floats:
        """How far each ray gets from here, up to `RANGE`."""
        offsets = self._centres - position
        lengths = (offsets * self._across).sum(1) / self._approach
        hits = (lengths >= 0) & (np.abs(lengths * self._drift - (offsets * self._along).sum(1)) <= 0.5)
        return np.asarray(lengths.min(1, initial=RANGE, where=hits))


def _wall(axis: int, line: int, at: int) -> Wall:
    """The one that crosses `axis` at `line`, beside the cell `at` of the other axis."""
    return ((at, line - 1), (at, line)) if axis else ((line - 1, at), (line, at))


def _draw_walls(rooms: int, rng: np.random.Generator) -> set[Wall]:
    lines, walls = [_draw_lines(rooms, rng) for _ in (0, 1)], set()
    for axis in (0, 1):
        for line, (first, end) in product(lines[axis][1:-1], pairwise(lines[1 - axis])):
            door = rng.integers(first, end)
            walls |= {_wall(axis, line, at) for at in range(first, end) if at != door}
    return walls


def _draw_lines(rooms: int, rng: np.random.Generator) -> list[int]:
    """Where walls cross one axis, the outer ones included."""
    while (sides := rng.choice(_ROOM_SIDES, rooms)).sum() != _MEAN_SIDE * rooms:
        pass
    return [0, *sides.cumsum().tolist()]
