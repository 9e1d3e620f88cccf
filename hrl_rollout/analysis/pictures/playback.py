"""A saved run's episodes, step by step, with what each level was after."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
from matplotlib.colors import to_rgba

from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.episode import Stream, episode_seed
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.types import Array
from hrl_rollout.envs import rendering
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.measuring import UNLIMITED
from hrl_rollout.envs.contract.simulator import Simulator
from hrl_rollout.envs.pools.turns import seed_in_turn
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.rollout.worker import MAX_EPISODE_LENGTH
from hrl_rollout.runs.loading import open_run

_COLOURS = ("#1a9850", "#f46d00", "#8e44d0", "#e0218a", "#00a6c7", "#8c6d31")
_MARKER_RADIUS = 0.8  # of the task's tolerance for level 1, and of the level above's radius from there on


class Moment(NamedTuple):
    """The simulator before a step, or after the last."""

    step: int
    achieved: Array
    goals: Array
    """(levels, task goal size). A subgoal that leaves a dimension free has the achieved value there."""
    q_values: list[float | None]
    success: bool | None
    """None until the episode ends."""


def colour(h_level: int) -> str:
    return _COLOURS[h_level % len(_COLOURS)]


class Playback:
    """With `scene`, it also gives the simulator's own pictures where it can."""

    def __init__(self, run: Path, scene: bool, seed: int = 0, last: bool = False, overrides: Overrides = ()) -> None:
        opengl = scene and rendering.opengl_works()
        if not opengl:
            rendering.do_without_opengl()
        config, policies, *_ = open_run(run, last, overrides)
        self._seed = seed
        self.levels = list(policies.values())
        self.task = self.levels[0].task
        self.env = config.env.make()
        if not isinstance(self.env, gymnasium.Env):
            raise UserError("Pictures need a plain Gymnasium environment, not a vector or multi-agent one.")
        self.is_mujoco = rendering.is_mujoco(self.env)
        self.has_scene = scene and "rgb_array" in self.env.metadata.get("render_modes", ())
        if self.has_scene and self.is_mujoco and not opengl:
            if self.task.goal_space.size != 2:
                hint = " --top-down needs no OpenGL." if self.task.goal_space.size else ""
                raise UserError(rendering.OPENGL_ADVICE + hint)
            warn(f"{rendering.OPENGL_ADVICE} Drawing the top-down view instead.")
            self.has_scene = False
        if self.has_scene:
            self.env.close()
            self.env = config.env.make(render_mode="rgb_array")
        elif not self.task.goal_space.size:
            raise UserError("This task has no goals to plot, so only its own rgb_array rendering could show it.")
        self._simulator = Simulator(self.env, self.task.model_copy(update={"action_repeat": 1}), describe(self.env)[1])

    def episode(self, number: int) -> Iterator[Moment]:
        """The nth episode that `evaluate` scores with the same seed."""
        task, agent = self.task, Agent(self.levels[0], compute_Q=True)
        seed = seed_in_turn(episode_seed([self._seed, Stream.EVALUATE], number), number, task.fixed_tasks)
        raw, success, ended = self._simulator.reset(seed), False, False
        agent.reset(seed)
        for step in range(MAX_EPISODE_LENGTH):
            if not ended:
                action = agent.act(raw)
                ended = agent.out_of_time
            state, _ = task.split(raw)
            achieved = task.goal_space.project(state)
            yield Moment(
                step, achieved, self._in_task_space(state, agent.goals), agent.q_values, success if ended else None
            )
            if ended:
                return
            move = self._simulator.step(action)
            raw, success, ended = move.raw, move.success, bool(move.ending)

    def scene(self, moment: Moment) -> Array:
        """The simulator as it stands, with a ball at each position in each level's subgoal."""
        markers, groups = [], self.task.goal_space.groups
        for h_level, goal in enumerate(moment.goals[1:], 1):
            for dims in self.positions:
                radius = _MARKER_RADIUS**h_level * next(g.tolerance for g in groups if dims[0] in g.dims)
                markers.append(rendering.Marker(goal[dims], radius, to_rgba(colour(h_level), 0.7)))
        try:
            return rendering.render(self.env, markers)
        except gymnasium.error.DependencyNotInstalled as error:
            raise UserError(f"The environment cannot draw itself: {error}") from None

    @property
    def positions(self) -> list[list[int]]:
        """The goal dimensions that are points in a MuJoCo scene: one xy, or xyz triples beside any quaternions."""
        space = self.task.goal_space
        judged = [group for group in space.groups if group.metric == "euclidean" and group.tolerance < UNLIMITED]
        dims = sorted(dim for group in judged for dim in group.dims)
        if not self.is_mujoco or (len(dims) != 2 and len(dims) % 3):
            return []
        return [dims[start : start + 3] for start in range(0, len(dims), 3)]

    def close(self) -> None:
        self.env.close()
        del self.env, self._simulator
        gc.collect()  # Gymnasium's viewer prints a traceback if it lives until Python exits

    def _in_task_space(self, state: Array, goals: list[Array]) -> Array:
        wished = np.tile(state, (len(goals), 1))
        for row, level, goal in zip(wished, self.levels, goals, strict=True):
            if dims := level.goal_space.plain.dims:  # an encoder's goal has no place in the state
                row[list(dims)] = goal
        return self.task.goal_space.project(wished)
