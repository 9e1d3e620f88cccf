"""Curricula that choose among the goals already achieved, to widen what the agent can reach."""

import numpy as np
from pydantic import Field

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.settings import Count, Index, Real, Settings
from hrl_rollout.core.types import Array, State
from hrl_rollout.curricula.choosing import GoalCurriculum

_JUDGED = 10  # episodes for each move of the cutoff
_RECENT = 1000  # goals kept of the last round, roughly, since each costs a density
_TASK_GOALS = 50  # that the divergence is averaged over
_FIRST_TRIED = 4  # candidates whose values are worked out at first; mostly one of them passes


class Candidates(Settings):
    candidates: Count = Field(default=100, le=10_000)
    """Goals drawn for each episode, of which it gets one."""


class Mega(GoalCurriculum):
    """The rarest of the achieved goals that seem within reach (Pitis et al. 2020).

    Their value must pass a cutoff. After every ten episodes, that falls by 1 if at least seven met their goal, and
    rises by 1, at most to its start, if fewer than three did. It stops falling at minus an episode's length.
    """

    class Options(Candidates, GoalCurriculum.Options):
        recent_candidates: Index = Field(default=0, le=10_000)
        """Further ones, from what the last round achieved. New ground is then pursued at once, however rare it is."""
        within_bounds: bool = False
        """Goals beyond the goal space's bounds come last, however rare, such as a block that fell off the table."""
        cutoff: Real | None = -3.0
        """Goals of a lower value are left out. It falls from here while goals are met. Null leaves none out."""

    def setup(self) -> None:
        self.lowered = 0  # how far the cutoff has fallen
        self.met: list[bool] = []
        self.recent = np.zeros((0, self.goal_space.size), np.float32)

    @property
    def cutoff(self) -> float:
        return -np.inf if self.options.cutoff is None else float(self.options.cutoff - self.lowered)

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        goals, density, options = self.achieved, self.achieved_log_density, self.options
        drawn = rng.integers(len(goals), size=(len(states), options.candidates))
        if len(self.recent) and len(states):
            more = len(goals) + rng.integers(len(self.recent), size=(len(states), options.recent_candidates))
            goals, density = np.concatenate([goals, self.recent]), np.append(density, self.log_density(self.recent))
            drawn = np.hstack([drawn, more])
        if options.within_bounds:
            space = self.goal_space
            density = np.where(space.met(goals, goals.clip(space.low, space.high)), density, np.inf)
        rarest_first = goals[np.take_along_axis(drawn, density[drawn].argsort(1), 1)]
        values, end = np.full(drawn.shape, -np.inf), 0
        while end < drawn.shape[1] and (open_ := values.max(1) < self.cutoff).any():  # never without a cutoff
            start, end = end, 2 * end + _FIRST_TRIED
            values[open_, start:end] = self.values(states[open_], rarest_first[open_, start:end])[0]
        # All that pass tie, so the first is taken. If none does, it is the one of the highest value.
        return np.asarray(rarest_first[np.arange(len(states)), np.minimum(values, self.cutoff).argmax(1)])

    def observe(self, batch: Batch) -> None:
        if self.options.recent_candidates:
            self.recent = self.goal_space.project(batch["new_obs"][::-1][:: max(2, batch.rows // _RECENT)])
        self.met += self.outcomes(batch)[1].tolist()
        while len(self.met) >= _JUDGED:
            rate, self.met = sum(self.met[:_JUDGED]) / _JUDGED, self.met[_JUDGED:]
            # At −1 a step, no goal within an episode's reach is worth less than minus its length.
            falls = rate >= 0.7 and self.cutoff > -1 - int(batch["t"].max())
            self.lowered = max(self.lowered + falls - (rate < 0.3), 0)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | ({} if self.options.cutoff is None else {"goal_cutoff": self.cutoff})

    def get_state(self) -> State:
        return super().get_state() | {"lowered": self.lowered, "met": list(self.met), "recent": self.recent}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.lowered, self.met, self.recent = state["lowered"], list(state["met"]), state["recent"]


class Omega(Mega):
    """MEGA, giving way to the task's own goals as the achieved ones come to cover them."""

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        own = rng.random(len(states)) < self.task_share()
        if own.any():
            own[own] = self.values(states[own], task_goals[own, None])[0, :, 0] >= self.cutoff
        goals = task_goals.copy()
        goals[~own] = super().choose_goals(states[~own], task_goals[~own], rng)
        return goals

    def task_share(self) -> float:
        """1 / max(KL(desired ‖ achieved) − 3, 1)."""
        desired = self.task_goals[-_TASK_GOALS:]
        divergence = (self.log_density(desired, among=self.task_goals) - self.log_density(desired)).mean()
        return 1 / max(float(divergence) - 3, 1)


class SkewFit(GoalCurriculum):
    """An achieved goal, with probability ∝ 1 / density (Pong et al. 2020)."""

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        weights = np.exp(self.achieved_log_density.min() - self.achieved_log_density)
        return rng.choice(self.achieved, len(states), p=weights / weights.sum())


class Intermediate(GoalCurriculum):
    """The achieved goal whose predicted success is nearest a half (Florensa et al. 2018, without the GAN)."""

    class Options(Candidates, GoalCurriculum.Options):
        history_len: Count = Field(default=200, le=100_000)
        """Recent episodes that success is predicted from."""

    def setup(self) -> None:
        self.tried, self.met = np.zeros((0, self.goal_space.size), np.float32), np.zeros(0, bool)

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        goals = rng.choice(self.achieved, (len(states), self.options.candidates))
        return np.asarray(goals[np.arange(len(states)), abs(self.predicted(goals) - 0.5).argmin(1)])

    def predicted(self, goals: Array) -> Array:
        """(..., goal) to (...): the share of recent episodes that met their goal, weighted by how near that lay."""
        if self.met.all() or not self.met.any():
            return np.full(goals.shape[:-1], float(self.met.any()))
        met, missed = (
            self.log_density(goals, among=self.tried[which], widen=3) + np.log(which.sum())
            for which in (self.met, ~self.met)
        )
        return np.asarray(np.exp(met - np.logaddexp(met, missed)))

    def observe(self, batch: Batch) -> None:
        (goals, met), kept = self.outcomes(batch), self.options.history_len
        self.tried, self.met = np.concatenate([self.tried, goals])[-kept:], np.append(self.met, met)[-kept:]

    def get_state(self) -> State:
        return super().get_state() | {"tried": self.tried, "met": self.met}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.tried, self.met = state["tried"], state["met"]
