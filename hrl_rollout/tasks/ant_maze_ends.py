"""Gymnasium-Robotics' ant mazes from one end to the other, as D4RL tests them (Fu et al., arXiv:2004.07219)."""

from copy import deepcopy
from typing import Any

from gymnasium.utils import EzPickle

from hrl_rollout.envs.families.making import register_robotics

register_robotics()  # first, since it does so quietly
from gymnasium_robotics.envs.maze import maps  # noqa: E402
from gymnasium_robotics.envs.maze.ant_maze_v5 import AntMazeEnv  # noqa: E402

_MAPS_AND_GOALS = {"UMaze": (maps.U_MAZE, 3, 1), "Medium": (maps.MEDIUM_MAZE, 6, 6), "Large": (maps.LARGE_MAZE, 7, 9)}


class AntMazeEndsEnv(AntMazeEnv):  # type: ignore[misc]
    def __init__(self, maze: str = "UMaze", **kwargs: Any) -> None:
        cells, row, column = deepcopy(_MAPS_AND_GOALS[maze])
        cells[1][1], cells[row][column] = maps.RESET, maps.GOAL
        super().__init__(maze_map=cells, **kwargs)
        EzPickle.__init__(self, maze, **kwargs)  # a copy is made by calling this again
