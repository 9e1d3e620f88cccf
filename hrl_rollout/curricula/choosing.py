"""The extension point for choosing the goals of training episodes."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.settings import Real, Share
from hrl_rollout.core.types import Array, State
from hrl_rollout.curricula.curriculum import Curriculum, Units
from hrl_rollout.curricula.density import coverage, log_density
from hrl_rollout.curricula.level import Roaming, count_critics, critic_values
from hrl_rollout.curricula.memory import Memory
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.network_policy import NetworkPolicy


class GoalCurriculum(Curriculum):
    """Subclasses write `choose_goals`. As it stands, it keeps the task's goals and only measures.

    `masks` is another curriculum, which masks whatever this one chooses. Goals and `goal_space` have no gaps here.
    """

    class Options(Curriculum.Options):
        bandwidth: Real = Field(default=0.1, ge=0.01, le=10)
        """The width of the density's kernel, in standard deviations of the achieved goals."""
        roaming: Share = 0.1
        """Once a chosen goal is met, each step adds this to the chance of a random action."""

    needs_critics: ClassVar[int] = 0
    """A level with fewer critics than this is given more, or refused if it cannot have them."""
    _sees_gaps = False

    def __init__(self, units: Units = "dimensions", masks: Curriculum | None = None, **options: Any) -> None:
        super().__init__(units, **options)
        self._masks, self.roaming = masks, self.options.roaming

    def choose_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        """A goal for each episode that is about to start: (episodes, state) and (episodes, goal) to the latter."""
        return task_goals

    def observe(self, batch: Batch) -> None:
        """Take in whole episodes for which goals were chosen, from all ranks."""

    def metrics(self) -> dict[str, float]:
        """Numbers to log."""
        if not len(self._memory.achieved):
            return {}
        entropy = -float(self.achieved_log_density.mean())
        return {"goal_coverage": coverage(self._memory.achieved, self.goal_space), "goal_entropy": entropy}

    # What there is to choose by.

    @property
    def achieved(self) -> Array:
        """(n, goal): up to 1,000 goals, drawn evenly from all that training has achieved."""
        return self._memory.sample.goals

    @property
    def achieved_log_density(self) -> Array:
        """(n,): `log_density(achieved)`, which is worked out only when they change."""
        return self._memory.sample.log_density

    @property
    def task_goals(self) -> Array:
        """(n, goal): the task's own goals in up to 1,000 recent episodes."""
        return self._memory.task_goals

    def log_density(self, goals: Array, among: Array | None = None, widen: float = 1.0) -> Array:
        """(..., goal) to (...): how thickly the achieved goals lie there, or with the same kernel those of `among`."""
        sample, flat = self._memory.sample, goals.reshape(-1, goals.shape[-1])
        points = sample.kernels if among is None else among
        return log_density(flat, points, widen * sample.width).reshape(goals.shape[:-1])

    def values(self, states: Array, goals: Array) -> Array:
        """(n, state) and (n, k, goal) to (critics, n, k): what the level expects of each state's k goals.

        There are `needs_critics` rows, or else one, which is all 0 for a level without a critic.
        """
        critics = min(count_critics(self._policy), self.needs_critics or 1)
        if not critics:
            return np.zeros((1, *goals.shape[:2]))
        states, flat = states.repeat(goals.shape[1], 0), goals.reshape(-1, goals.shape[2]).astype(np.float32)
        space = self._whole_space
        flat = masked_goal(space.extended(flat), space.project(states), space.task_mask)
        return critic_values(self._policy, states, flat, critics).reshape(critics, *goals.shape[:2])

    def outcomes(self, batch: Batch) -> tuple[Array, Array]:
        """Each episode's goal, and whether it was met at any step."""
        starts = np.flatnonzero(batch["t"] == 0)
        return batch["goal"][starts, : self.goal_space.size], np.logical_or.reduceat(batch["reached"], starts)

    def get_state(self) -> State:
        return {"memory": self._memory.get_state(), "masks": self._masks and self._masks.get_state()}

    def set_state(self, state: State) -> None:
        self._memory.set_state(state["memory"])
        if self._masks:
            self._masks.set_state(state["masks"])

    # What workers and the trainer call.

    @property
    def draws_masks(self) -> bool:
        return self._masks is not None or type(self).draw is not GoalCurriculum.draw

    def draw(self, rng: np.random.Generator) -> Array:
        return self._masks.draw(rng) if self._masks else self.task_units

    def update(self, successes: Array) -> None:
        if self._masks:
            self._masks.update(successes)

    def update_where(self, successes: Array, counted: Array) -> None:
        if self._masks:
            self._masks.update_where(successes, counted)
        else:
            super().update_where(successes, counted)

    def bind_level(self, policy: Policy) -> None:
        name, self._policy = type(self).__name__, policy
        if not hasattr(self, "_memory"):
            self._memory = Memory(policy.goal_space.plain, self.options.bandwidth)
        super().bind_level(policy)
        if self._masks:
            self._masks.bind_level(policy)
        if "memory" not in self.get_state():
            raise UserError(f"{name}.get_state must add to super().get_state(), and set_state must call super()'s.")
        if isinstance(policy, ActorCriticPolicy) and policy.critics:  # its weights stand for the run's seed
            policy.add_critics(self.needs_critics, np.random.default_rng(policy.weights["actor"][:4].view(np.uint32)))
        if count_critics(policy) < self.needs_critics:
            raise UserError(
                f"{name} needs {self.needs_critics} critic(s) at the top level, and a {type(policy).__name__} has "
                f"{count_critics(policy)}. Use the policy actor-critic there, or another curriculum, such as mega."
            )
        if not isinstance(policy, NetworkPolicy) or policy.frozen:  # it would only stand at its goal
            self.roaming = 0.0
        if self.roaming and not isinstance(policy.exploration, Roaming):
            policy.exploration = Roaming(policy.exploration)

    def draw_goals(self, states: Array, task_goals: Array, rng: np.random.Generator) -> Array:
        if not len(self._memory.achieved):  # the first round has nothing to choose by
            return task_goals
        task_goals = task_goals[:, : self.goal_space.size]
        goals = self.choose_goals(states.copy(), task_goals.copy(), rng)
        if np.shape(goals) != task_goals.shape or not np.isfinite(goals).all():
            raise UserError(
                f"{type(self).__name__}.choose_goals must return finite numbers of shape {task_goals.shape}, "
                f"one goal per episode. It gave {goals!r:.80}."
            )
        return self._whole_space.extended(np.asarray(goals, np.float32))

    def take_in(self, batch: Batch, probe: bool, rates_from_training: bool = False) -> list[dict[str, float]]:
        logs = super().take_in(batch, probe, rates_from_training) if self.draws_masks else []
        first, size = batch.take(batch["t"] == 0), self.goal_space.size
        goals = first["goal"][:, :size]
        task_goals = first.get("task_goal", goals)[:, :size]  # another source's episodes may have had no curriculum
        self._memory.add_achieved(self.goal_space.project(batch["new_obs"]))
        self._memory.add_episodes(task_goals, goals[: 0 if probe else None], int(batch["steps"].sum()))
        if probe:
            return logs
        self.observe(batch)
        distances = np.linalg.norm(self.goal_space.offset(goals, task_goals), axis=1).tolist()
        return logs + [{"goal_distance": each, "task_goal_share": float(each == 0)} for each in distances]
