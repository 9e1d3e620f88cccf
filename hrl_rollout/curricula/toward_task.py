"""Curricula that start from the task's own goals."""

import numpy as np
from pydantic import Field
from scipy.optimize import linear_sum_assignment

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.settings import Count, NonNegative, Positive
from hrl_rollout.core.types import Array, State
from hrl_rollout.curricula.choosing import GoalCurriculum
from hrl_rollout.policies.discount import usual_gamma

_STOPS = 12  # states kept of each trajectory, evenly spread, since each costs a value in every round


class ValueDisagreement(GoalCurriculum):
    """A goal of the task's, with probability ∝ the standard deviation of three critics (Zhang et al. 2020)."""

    needs_critics = 3

    class Options(GoalCurriculum.Options):
        candidates: Count = Field(default=32, le=10_000)
        """Goals drawn for each episode, of which it gets one."""

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        goals = rng.choice(self.task_goals, (len(states), self.options.candidates))
        weights = self.values(states, goals).std(0).astype(float) + 1e-30  # even, where the critics agree on all
        return np.array([rng.choice(own, p=each / each.sum()) for own, each in zip(goals, weights, strict=True)])


class HindsightGoals(GoalCurriculum):
    """Each episode is matched to a recent trajectory, and pursues its best state for the task (Ren et al. 2019).

    A match costs start_weight · the distance between the starts + minₜ(‖achievedₜ − goal‖ − V·(1 − γ)·d / L), where d
    is the diameter of the goal space. No two episodes get the same trajectory.
    """

    class Options(GoalCurriculum.Options):
        start_weight: NonNegative = 3.0
        """The cost of a unit of distance between the episode's start and the trajectory's."""
        lipschitz: Positive = 5.0
        """L: the value that is worth one unit of distance to the task's goal."""
        normalise: bool = True
        """For L, values are in units of 1 / (1 − γ), and distances in units of the goal space's diameter."""
        trajectories: Count = Field(default=1000, le=10_000)
        """Recent ones that are kept."""
        least_move: NonNegative = 0.2
        """One that ends fewer tolerances than this from its start is dropped."""

    def setup(self) -> None:
        self.starts = np.zeros((0, self._policy.task.state_size), np.float32)
        self.paths = np.zeros((0, _STOPS, self.goal_space.size), np.float32)

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        space, options, starts, paths = self.goal_space, self.options, self.starts, self.paths
        goals = task_goals.copy()  # for any episodes beyond the trajectories
        if not len(paths):
            return goals
        costs = np.linalg.norm(space.offset(paths, task_goals[:, None, None]), axis=-1)  # (episodes, paths, stops)
        costs -= self.values(starts, paths)[0].clip(max=0) * self.distance_per_value()
        apart = np.linalg.norm(space.offset(space.project(starts), space.project(states)[:, None]), axis=-1)
        episodes, matched = linear_sum_assignment(options.start_weight * apart + costs.min(2))
        goals[episodes] = paths[matched, costs[episodes, matched].argmin(1)]
        return goals

    def distance_per_value(self) -> float:
        diameter = np.linalg.norm(np.subtract(self.goal_space.high, self.goal_space.low))
        gamma = usual_gamma(self._policy) if self._policy.gamma is None else self._policy.gamma
        scale = diameter * (1 - gamma) if self.options.normalise else 1
        return float(scale / self.options.lipschitz)

    def observe(self, batch: Batch) -> None:
        first = np.flatnonzero(batch["t"] == 0)
        stops = np.linspace(first, np.append(first[1:], batch.rows) - 1, _STOPS, axis=1).round().astype(int)
        space, kept = self.goal_space, self.options.trajectories
        starts, paths = batch["obs"][first], space.project(batch["new_obs"])[stops]
        away = np.linalg.norm(space.offset(space.project(starts), paths[:, -1]), axis=1)
        moved = away >= self.options.least_move * space.tolerance
        self.starts = np.concatenate([self.starts, starts[moved]])[-kept:]
        self.paths = np.concatenate([self.paths, paths[moved]])[-kept:]

    def get_state(self) -> State:
        return super().get_state() | {"starts": self.starts, "paths": self.paths}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.starts, self.paths = state["starts"], state["paths"]
