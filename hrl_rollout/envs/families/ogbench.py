"""OGBench's state-based environments (Park et al., arXiv:2410.20092), repeatable and with their goals in view."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.goal_view import GoalView

NAMES = "(pointmaze|antmaze|humanoidmaze|antsoccer|cube)-"
"""How the ids of those with goals begin."""

_CUBE_TOLERANCE = 0.4  # 4 cm, in observations that count decimetres
_ARM_SIZE, _CUBE_SIZE = 19, 9  # entries of an observation; a cube's begin with its position


def environment_of(name: str) -> tuple[str, dict[str, Any]]:
    """The id and the arguments that a dataset's name stands for. An environment's id stands for itself."""
    name = re.sub("-(navigate|stitch|explore|play|noisy)(?=-)", "", name)
    return name.replace("-oraclerep", ""), {"use_oracle_rep": True} if "-oraclerep" in name else {}


class Repeatable(gymnasium.Wrapper[Any, Any, Any, Any]):
    """All that is random follows from the seed of `reset`, and the task is `seed % fixed_tasks + 1`.

    OGBench itself draws from NumPy's global generator, and from action spaces that nobody seeds.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        inner: Any = env.unwrapped
        self._random = np.random.RandomState(np.random.PCG64())
        self._is_maze = hasattr(inner, "maze_map")
        self._teleports = self._is_maze and inner._teleport_info is not None
        if self._is_maze:
            Path(inner.fullpath).unlink(missing_ok=True)  # each instance leaves its model in a temporary file
        with self._resetting():  # an arm computes its spaces whenever it is asked, and resets for that
            self.observation_space, self.action_space = env.observation_space, env.action_space
        self.fixed_tasks: int = getattr(inner, "num_tasks", 0) if inner._reward_task_id is None else 0
        self.task_facts = {"fixed_tasks": self.fixed_tasks}
        self.known_goal = _goal_view(inner) if self.fixed_tasks and inner._ob_type == "states" else None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._random = np.random.RandomState(np.random.PCG64([seed, 1]))  # apart from the environment's own stream
            self.action_space.seed(seed)
            if self.fixed_tasks and "task_info" not in (options or {}):
                options = {"task_id": seed % self.fixed_tasks + 1} | (options or {})
        with self._resetting():
            raw, info = self.env.reset(seed=seed, options=options)
        if not self.fixed_tasks:  # a single task, which its reward tells
            info.pop("goal", None)
        return raw, info

    def step(self, action: Any) -> Any:
        with self._own_randomness() if self._teleports else nullcontext():
            return self.env.step(action)

    @contextmanager
    def _resetting(self) -> Iterator[None]:
        inner: Any = self.env.unwrapped
        if not self._is_maze:  # an arm takes unseeded steps in the goal state, which leave a trace in the episode
            inner.step = lambda action: inner.pre_step()
        try:
            with self._own_randomness(), warnings.catch_warnings(action="ignore"):
                yield
        finally:
            vars(inner).pop("step", None)

    @contextmanager
    def _own_randomness(self) -> Iterator[None]:
        """These are the two functions that it calls. Swapping them is far quicker than swapping the global state."""
        module: Any = np.random
        users = module.randint, module.uniform
        module.randint, module.uniform = self._random.randint, self._random.uniform
        try:
            yield
        finally:
            module.randint, module.uniform = users


def _goal_view(inner: Any) -> GoalView | None:
    """What the environment's own success test looks at."""
    if hasattr(inner, "maze_map"):
        first = inner.model.nq - 7 if hasattr(inner, "get_agent_ball_xy") else 0  # the ball's joint is the last
        return GoalView(dims=(first, first + 1), tolerance=inner._goal_tol, info="goal")
    if type(inner).__name__ == "CubeEnv":
        dims = [_ARM_SIZE + _CUBE_SIZE * cube + axis for cube in range(inner._num_cubes) for axis in range(3)]
        return GoalView(dims=tuple(dims), tolerance=_CUBE_TOLERANCE, parts=inner._num_cubes, info="goal")
    return None
