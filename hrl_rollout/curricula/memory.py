"""What training has achieved and been asked for, at a size that does not grow with the run."""

from functools import cached_property

import numpy as np

from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.types import Array, State
from hrl_rollout.curricula.density import log_density

KEPT = 10_000  # achieved goals
OFFERED = 1000  # of those, or of the task's goals, that a curriculum chooses among
KERNELS = 2000  # of those, under the density
_LUMP = 1000  # achieved goals taken in at once, so that short rounds do not each pay for a new density
_TRAIL = 2000


class Sample:
    """Achieved goals to choose among, and the density of all."""

    def __init__(self, kept: Array, bandwidth: float, tolerance: float, rng: np.random.Generator) -> None:
        shuffled = kept[rng.permutation(len(kept))]
        self.goals, self.kernels = shuffled[:OFFERED], shuffled[-KERNELS:]
        self.width = bandwidth * np.maximum(kept.std(0), max(tolerance, 1e-6))  # a dimension may never have moved

    @cached_property
    def log_density(self) -> Array:
        return log_density(self.goals, self.kernels, self.width)


class Memory:
    """Its randomness comes from its own counts, so every rank that is shown the same episodes holds the same."""

    def __init__(self, space: GoalSpace, bandwidth: float) -> None:
        self._kernel = bandwidth, space.tolerance
        self.achieved = self.task_goals = self._waiting = np.zeros((0, space.size), np.float32)
        self.trail = np.zeros((0, 1 + space.size))  # simulator steps, and the goal, of every nth episode
        self._seen = self._episodes = self._steps = 0
        self._nth = 1
        self._sample: Sample | None = None

    @property
    def sample(self) -> Sample:
        self._sample = self._sample or Sample(self.achieved, *self._kernel, np.random.default_rng([self._seen, 1]))
        return self._sample

    def add_achieved(self, goals: Array) -> None:
        """Every goal so far has the same chance to be kept (Vitter's algorithm R)."""
        self._waiting = np.concatenate([self._waiting, goals])
        if len(self._waiting) < min(_LUMP, self._seen / 4):
            return
        fitting, rest = np.split(self._waiting, [KEPT - len(self.achieved)])
        self.achieved, self._waiting = np.concatenate([self.achieved, fitting]), goals[:0]
        self._seen += len(fitting)
        places = np.random.default_rng(self._seen).integers(self._seen + 1 + np.arange(len(rest)))
        self.achieved[places[places < KEPT]] = rest[places < KEPT]
        self._seen, self._sample = self._seen + len(rest), None

    def add_episodes(self, task_goals: Array, chosen: Array, steps: int) -> None:
        """`chosen` are the goals that the curriculum gave. The episodes took so many simulator steps in all."""
        self.task_goals = np.concatenate([self.task_goals, task_goals])[-OFFERED:]
        noted = chosen[-self._episodes % self._nth :: self._nth]
        self.trail = np.concatenate([self.trail, np.column_stack([np.full(len(noted), self._steps), noted])])
        self._episodes, self._steps = self._episodes + len(chosen), self._steps + steps
        while len(self.trail) > _TRAIL:
            self.trail, self._nth = self.trail[::2], 2 * self._nth

    def get_state(self) -> State:
        arrays = {"achieved": self.achieved, "task_goals": self.task_goals, "waiting": self._waiting}
        return arrays | {"trail": self.trail, "counts": [self._seen, self._episodes, self._steps, self._nth]}

    def set_state(self, state: State) -> None:
        if self._seen != state["counts"][0] or not np.array_equal(self.achieved, state["achieved"]):
            self._sample = None
        self.achieved, self.task_goals, self._waiting = state["achieved"], state["task_goals"], state["waiting"]
        self.trail = state["trail"]
        self._seen, self._episodes, self._steps, self._nth = state["counts"]
