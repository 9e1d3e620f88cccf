"""Make one of OGBench's point-maze datasets again, by its published recipe (Park et al., arXiv:2410.20092).

    python experiments/make_pointmaze_data.py giant stitch --out data/pointmaze-giant-stitch.npz

The action is the unit vector to the next cell on the shortest path, plus noise. So this script reads the maze's map,
which no agent does. Every row comes from OGBench's own `step`.
"""

import argparse
import math
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np

NOISE = 0.5
STITCH_CELLS = 4
REACH = 0.95  # the ball's radius of 0.7, and more than the 0.2 that it moves along each axis


class Maze:
    def __init__(self, name: str, skip_idle_physics: bool = True) -> None:
        self.env = gymnasium.make(f"ogbench:pointmaze-{name}-v0", terminate_at_goal=False).unwrapped
        self.free = {(i, j) for i, j in np.argwhere(self.env.maze_map == 0).tolist()}
        self.cells = sorted(self.free)
        self.corners = [cell for cell in self.cells if not self._is_corridor(*cell)]
        self._substeps = self.env.frame_skip
        self._idle_substeps = 0 if skip_idle_physics else self._substeps
        self._oracle = cache(lambda *cells: self.env.get_oracle_subgoal(*map(self.env.ij_to_xy, cells)))

    def episode(self, kind: str, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Observations and actions."""
        env, start = self.env, _one_of(self.cells, rng)
        goals = self.corners
        if kind == "stitch":
            distances = self._oracle(start, start)[1]
            goals = [cell for cell in self.cells if distances[cell] == STITCH_CELLS] or [start]
        goal = _one_of(goals, rng)
        position, _ = env.reset(options={"task_info": {"init_ij": start, "goal_ij": goal}})
        observations, actions = np.empty((2, rows, 2))
        for row, (noise_x, noise_y) in enumerate(rng.normal(0, NOISE, (rows, 2)).tolist()):
            x, y = position.tolist()
            next_x, next_y = self._oracle(env.xy_to_ij((x, y)), goal)[0].tolist()
            length = math.hypot(next_x - x, next_y - y) + 1e-6
            observations[row] = position
            actions[row] = _clip((next_x - x) / length + noise_x), _clip((next_y - y) / length + noise_y)
            # A step places the ball, at rest. The physics that follows takes most of the time, and moves only a ball
            # that touches a wall.
            env.frame_skip = self._substeps if self._near_wall(x, y) else self._idle_substeps
            position, *_, info = env.step(actions[row])
            if info["success"] and kind == "navigate":
                env.set_goal(goal := _one_of(goals, rng))
        return observations, actions

    def _near_wall(self, x: float, y: float) -> bool:
        (i, j), (k, m) = self.env.xy_to_ij((x - REACH, y - REACH)), self.env.xy_to_ij((x + REACH, y + REACH))
        return not {(i, j), (i, m), (k, j), (k, m)} <= self.free

    def _is_corridor(self, i: int, j: int) -> bool:
        open_sides = [cell in self.free for cell in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1))]
        return open_sides in ([True, True, False, False], [False, False, True, True])


def make(maze: Maze, kind: str, episodes: int, rows: int, seed: int) -> dict[str, np.ndarray]:
    np.random.seed(seed)  # OGBench draws its starts, goals and teleports from this
    rng = np.random.default_rng(seed)
    columns = zip(*(maze.episode(kind, rows, rng) for _ in range(episodes)), strict=True)
    observations, actions = (np.concatenate(column, dtype=np.float32) for column in columns)
    return {
        "observations": observations,
        "actions": actions,
        "terminals": np.tile(np.arange(rows) == rows - 1, episodes),
    }


def _one_of(cells: list[tuple[int, int]], rng: np.random.Generator) -> tuple[int, int]:
    return cells[rng.integers(len(cells))]


def _clip(value: float) -> float:
    return max(-1.0, min(1.0, value))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("maze", choices=["medium", "large", "giant", "teleport"])
    parser.add_argument("kind", choices=["navigate", "stitch"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--episodes", type=int, help="by default, as many as make a million steps")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    steps = 200 if asked.kind == "stitch" else 2000 if asked.maze == "giant" else 1000
    columns = make(Maze(asked.maze), asked.kind, asked.episodes or 1_000_000 // steps, steps + 1, asked.seed)
    asked.out.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(asked.out, **columns)
    print(f"Wrote {len(columns['terminals']):,} rows to {asked.out}.")


if __name__ == "__main__":
    main()
