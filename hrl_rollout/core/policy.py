"""How a level acts: the `Policy` extension point and its records."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.batch import Batch
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.settings import Settings
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array, State


class ActOptions(NamedTuple):
    """A worker's wishes for every decision. None leaves the noise to each level's exploration."""

    noise_eps: float | None = None
    random_eps: float | None = None
    use_target_net: bool = False
    compute_Q: bool = False


class Situation(NamedTuple):
    """What a policy decides on: one row per slot."""

    state: Array
    """[observation, achieved_goal], flat."""
    achieved: Array
    """The state in this level's goal space."""
    goal: Array
    """This level's goal, already masked."""
    explore: Array
    episodes: Sequence[Episode]
    slots: Array
    options: ActOptions = ActOptions()

    @property
    def exploring(self) -> list[int]:
        """The rows where noise is wanted."""
        return list(self.explore.nonzero()[0].tolist())

    def take(self, rows: Array | list[int]) -> Situation:
        state, achieved, goal = self.state[rows], self.achieved[rows], self.goal[rows]
        episodes = [self.episodes[row] for row in rows]
        return Situation(state, achieved, goal, self.explore[rows], episodes, self.slots[rows], self.options)


class Decision(NamedTuple):
    actions: Array
    """Primitive actions, or the child's goals."""
    q: Array | None = None
    extras: Mapping[str, Array] = {}
    """Further columns to record with these rows."""
    masks: Array | None = None
    """Parents: True where a dimension of the child's goal space counts. By default all do, but for its gaps."""
    subgoals: Array | None = None
    """Parents whose actions are choices: the child's goals, which those stand for."""
    performers: Sequence[Policy] | None = None
    """Parents: for each row, the policy that acts for the lowest level, if that is not always the child."""


class Exploration:
    """Gaussian noise, and now and then a uniform action (Plappert et al., arXiv:1802.09464)."""

    def __init__(self, noise_eps: float = 0.2, random_eps: float = 0.3) -> None:
        self.noise_eps = noise_eps
        self.random_eps = random_eps

    def on_episode_start(self, policy: Policy, episode: Episode) -> None:
        """Called before an episode's first decision. Keep per-episode state in `episode.user_data`."""

    def perturb(self, unit: Array, situation: Situation) -> Array:
        """Add noise to the exploring rows of actions in [−1, 1]."""
        if not (rows := situation.exploring):
            return unit
        noise_eps, random_eps = self._strength(situation.options)
        for row in rows if noise_eps or random_eps else ():
            rng, size = situation.episodes[row].rng, unit.shape[1]  # each episode has its own generator
            uniform = rng.random() < random_eps
            unit[row] = 2 * rng.random(size) - 1 if uniform else unit[row] + noise_eps * rng.standard_normal(size)
        np.minimum(np.maximum(unit, -1), 1, out=unit, where=situation.explore[:, None])  # quicker than clip
        return unit

    def choose(self, greedy: Array, choices: int, situation: Situation) -> Array:
        """The ε-greedy rule, for discrete actions."""
        _, random_eps = self._strength(situation.options)
        for row in situation.exploring:
            rng = situation.episodes[row].rng
            if rng.random() < random_eps:
                greedy[row] = rng.integers(choices)
        return greedy

    def _strength(self, options: ActOptions) -> tuple[float, float]:
        return (
            self.noise_eps if options.noise_eps is None else options.noise_eps,
            self.random_eps if options.random_eps is None else options.random_eps,
        )


class Policy:
    """One level's way of acting. Subclasses write `act`; all else is optional.

    Training, evaluation and loaded agents share one policy, so per-episode state belongs in
    `episode.user_data` and not on the policy.
    """

    class Options(Settings):
        """Subclass this to declare the keyword arguments, which a config gives as `options`."""

    usual_learner: ClassVar[str | None] = None
    """The learner of a level whose config names none."""

    timed: ClassVar[bool] = False
    """Its goals end with a countdown of at most `horizon` steps, set by its parent, and count only when that ends."""

    sets_countdowns: ClassVar[bool] = True
    """False if its subgoals never end with one. It is then refused above a timed child."""

    honours_costs: ClassVar[bool] = True
    """False if it would act the same at any price. It is then refused under `budgets`, or a reward with costs."""

    frozen = False
    """A frozen policy is neither trained nor shown new episodes."""

    gamma: float | None = None
    """The discount of its values, if its config states one."""

    horizon: int | None
    task: Task
    goal_space: GoalSpace
    action_space: ActionSpace

    def __init__(
        self,
        child_policy: Policy | None = None,
        *,
        horizon: int | None = None,
        goal_space: GoalSpace | None = None,
        ends_on_arrival: bool = True,
        test_subgoal_perc: float = 0.0,
        exploration: Exploration | None = None,
        **options: Any,
    ) -> None:
        if horizon is not None and horizon < 1:
            raise UserError(f"A horizon is at least 1, or None for no limit, but not {horizon}.")
        if child_policy is not None and child_policy.horizon is None:
            raise UserError("A child policy needs a horizon: the most steps it may spend on one subgoal.")
        self.child_policy = child_policy
        self.horizon = horizon
        self.ends_on_arrival = ends_on_arrival
        self.test_subgoal_perc = test_subgoal_perc
        self.exploration = exploration or Exploration()
        self.options: Any = self.Options.parse(options, type(self).__name__)
        self._own_goal_space = goal_space

    def bind(self, task: Task, rng: np.random.Generator) -> None:
        """Fit this level and those below to a task. Workers call this; a second call changes nothing."""
        if hasattr(self, "task"):
            if (task.state_size, task.actions.size) != (self.task.state_size, self.task.actions.size):
                raise UserError("This policy was made for an environment with other spaces. Make a new one.")
            return
        self.task = task
        self.goal_space = self._own_goal_space or task.goal_space
        self.action_space = task.actions
        if self.timed and self.goal_space.origins:
            raise UserError("A timed policy's goals cannot have gaps. Remove one or the other.")
        if child := self.child_policy:
            child.bind(task, rng)
            if not child.goal_space.size:
                raise UserError("A lower level needs goals, and this environment has none. Give it a `goal`.")
            low, high = child.goal_space.plain.low, child.goal_space.plain.high
            if child.timed:
                low, high = (*low, 1), (*high, child.horizon or 1)
            self.action_space = ActionSpace(low=low, high=high)
        self.setup(rng)

    def setup(self, rng: np.random.Generator) -> None:
        """Called once, when `task`, `goal_space` and `action_space` are known."""

    def act(self, situation: Situation) -> Decision:
        raise NotImplementedError

    def greedy(self, states: Array, goals: Array, compute_Q: bool = False) -> Decision:
        """Its decision outside any episode, without noise. (..., state) and (..., goal) are broadcast."""
        shape = np.broadcast_shapes(states.shape[:-1], goals.shape[:-1])
        rows = math.prod(shape)
        state, goal = (
            np.broadcast_to(each, (*shape, each.shape[-1])).reshape(rows, each.shape[-1]).astype(np.float32)
            for each in (states, goals)
        )
        achieved, calm, options = self.goal_space.project(state), np.zeros(rows, bool), ActOptions(compute_Q=compute_Q)
        if self.goal_space.origins:  # gaps do not count
            size = self.goal_space.plain.size
            goal = np.concatenate([goal[:, :size], achieved[:, size:]], -1)
        actions, q, *_ = self.act(Situation(state, achieved, goal, calm, (), np.arange(rows), options))
        return Decision(actions.reshape(shape + actions.shape[1:]), None if q is None else q.reshape(shape))

    def estimated(self, state: Array) -> Array:
        """(rows, state) with its own estimate of the privileged entries. The lowest level is asked, for all."""
        raise NotImplementedError

    def observe(self, batches: Sequence[Batch]) -> None:
        """Learn without a learner, from new whole episodes of this level (first) and of those below."""

    def reprice(self, prices: Mapping[str, float]) -> None:
        """Under `budgets`, for a policy that weighs costs itself: what one unit of each `spent/` column costs now."""

    def metrics(self) -> dict[str, float]:
        """Numbers to log beside the level's training metrics."""
        return {}

    def get_state(self) -> State:
        """All that acting and `observe` depend on, for this level alone."""
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""

    def stops_at_goal(self, h_level: int) -> bool:
        """Whether meeting its goal ends this level's attempt. At the top, the task decides."""
        return self.ends_on_arrival if h_level else self.task.success == "arrival"

    def levels(self) -> list[Policy]:
        """This policy and its descendants, top first."""
        return [self, *(self.child_policy.levels() if self.child_policy else [])]
