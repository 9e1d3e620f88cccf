"""The project's own goal-conditioned Gymnasium tasks; docs/environments.md describes them."""

from typing import Any

import gymnasium

GRIPPER_GOALS = ("gripper_none", "gripper_above", "gripper_random")
MAX_BLOCKS = 6
TOWER_STEPS_PER_BLOCK = 50


def register() -> None:
    """Make the tasks known to `gymnasium.make`. Calling this again changes nothing.

    The entry points are strings, so MuJoCo is imported only when a task that needs it is made.
    """
    _register("BitFlip-v0", "bit_flip:BitFlipEnv", None)  # its time limit follows `n_bits`
    _register("ThinMaze-v0", "thin_maze:ThinMazeEnv", None)  # and this one's follows `size`
    _register("ChangingMaze-v0", "changing_maze:ChangingMazeEnv", None)  # as does this one's
    _register("PickInAir-v0", "pick_in_air:PickInAirEnv", 50)
    _register("FetchReachCamera-v0", "fetch_camera:FetchCameraEnv", 50, task="FetchReach-v4")
    _register("PendulumGoal-v0", "pendulum:PendulumGoalEnv", 1000)
    _register("Drawbridge-v0", "drawbridge:DrawbridgeEnv", 1000)
    _register("AntReacher-v0", "ant:AntReacherEnv", 500)
    _register("AntFourRooms-v0", "ant:AntFourRoomsEnv", 700)
    _register("AntUTurn-v0", "ant:AntUTurnEnv", 500)
    _register("AntPush-v0", "ant_push:AntPushEnv", 500)
    for maze, steps in {"UMaze": 700, "Medium": 1000, "Large": 1000}.items():
        _register(f"AntMazeEnds_{maze}-v0", "ant_maze_ends:AntMazeEndsEnv", steps, maze=maze)
    for gripper_goal in GRIPPER_GOALS:
        for n_objects in range(1, MAX_BLOCKS + 1):
            for low in range(1, n_objects + 1):
                for high in range(low, n_objects + 1):
                    _register(
                        f"TowerBuild-{gripper_goal}-o{n_objects}-h{low}-{high}-v0",
                        "tower:TowerBuildEnv",
                        TOWER_STEPS_PER_BLOCK * n_objects,
                        gripper_goal=gripper_goal,
                        n_objects=n_objects,
                        min_tower_height=low,
                        max_tower_height=high,
                    )


def _register(env_id: str, entry_point: str, max_episode_steps: int | None, **kwargs: Any) -> None:
    if env_id not in gymnasium.registry:
        gymnasium.register(env_id, f"{__name__}.{entry_point}", max_episode_steps=max_episode_steps, kwargs=kwargs)
