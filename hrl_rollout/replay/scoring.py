"""From stored facts and a goal to a row's reward and discount."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from hrl_rollout.core.environment import Reward
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import learning_encoder
from hrl_rollout.core.goal_space import GoalSpace, masked_goal
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.terms import UNBOUNDED, Outcomes, Range, RewardTerm


@dataclass
class Rules:
    """How a level's rows are scored."""

    space: GoalSpace
    gamma: float
    ends_on_arrival: bool
    value_bound: float | None = None
    """Set where rewards start from −1 and 0."""
    terms: tuple[RewardTerm, ...] = ()
    task_reward: Reward | None = None
    """The top level's. Other levels ask `space`."""
    tells_failure: bool = True
    """Whether the task says when it succeeds. Otherwise any ending may be a success."""
    subgoal_space: GoalSpace | None = None
    """Set for parents, as is `child_horizon`."""
    child_horizon: int | None = None
    longest_step: int = 1
    """The most simulator steps that one of the level's own takes."""
    prices: dict[str, float] = field(default_factory=dict)
    """Today's, by the column of each budgeted cost."""

    @property
    def learned_spaces(self) -> dict[str, GoalSpace]:
        """The spaces that change in training, each by the column that lies in it."""
        spaces = {"goal": self.space, "actions": self.subgoal_space}
        return {column: space for column, space in spaces.items() if space and learning_encoder(space)}

    @property
    def lasting(self) -> float:
        """How many steps' rewards a value holds."""
        return self.value_bound or 1 / max(1 - self.gamma, 1e-4)

    @property
    def value_range(self) -> Range:
        plain = (-self.value_bound, 0.0) if self.value_bound else UNBOUNDED
        return reduce(lambda before, term: term.value_range(before), self.terms, plain)


def outcomes(buffer: ReplayBuffer, rows: Array, goals: Array, mask: Array, rules: Rules, absorbing: bool) -> Outcomes:
    """The rows' facts under these goals, and their reward before any term. A time limit is never terminal."""

    def stored(column: str) -> Array:
        return buffer.get(column, rows) if column in buffer else np.zeros(len(rows), np.float32)

    space, next_state, terminated = rules.space, stored("new_obs"), stored("terminateds")
    achieved = space.project(next_state)
    goal, task = masked_goal(goals, achieved, mask), rules.task_reward
    if not space.size:
        reward, met = stored("rewards"), stored("success")
    elif task is None:
        met = space.met(achieved, goal)
        reward = met.astype(np.float32) - 1
    else:
        info = stored("info") if task.needs_info else None
        reward, met = _judged_by_task(achieved, goal, info, task, space)
        reward = reward + task.cost_unit * stored("last_cost")  # costs are a term of their own
    # An episode that ended by succeeding says nothing about another goal. One that failed ends them all.
    failed = terminated & ~stored("success")
    ends = failed | (met & (terminated | (bool(space.size) and (rules.ends_on_arrival or absorbing))))
    cost = sum((price * stored(column) for column, price in rules.prices.items()), stored("cost"))
    return Outcomes(
        space,
        collected=buffer.end,
        state=stored("obs"),
        action=stored("actions"),
        next_state=next_state,
        goal=goal,
        mask=mask,
        met=met,
        failed=failed & rules.tells_failure,
        time=stored("steps") / rules.longest_step,
        cost=cost / np.float32(rules.longest_step),
        reward=reward,
        discount=np.float32(rules.gamma) * ~ends,
    )


def with_terms(rows: Outcomes, terms: tuple[RewardTerm, ...]) -> Outcomes:
    for term in terms:
        reward = np.asarray(term.reward(rows), np.float32)
        if reward.shape != rows.met.shape:
            raise UserError(f"{type(term).__name__}.reward must give the shape {rows.met.shape}, not {reward.shape}.")
        if not np.isfinite(reward).all() and np.isfinite(rows.reward).all():
            raise UserError(f"{type(term).__name__}.reward gave NaN or infinity.")
        rows = rows._replace(reward=reward, discount=term.discount(rows))
    return rows


def worst_step(rows: Outcomes, rules: Rules) -> float:
    """The least that a step earns while the episode goes on, as far as the task and these rows show. At most 0."""
    return float(rows.reward.min(initial=min(_range_of_misses(rules)[0], 0), where=~rows.failed))


def with_endings(rows: Outcomes, rules: Rules, worst: float) -> Array:
    """The rewards, where failing lasts like the `worst` step for good, and arriving like the best miss.

    Otherwise a crash would be a way to stop paying, and a goal that ends the pay a place to keep clear of.
    """
    reward, ever_after = rows.reward.copy(), rules.lasting - 1
    lost = rows.failed & ~rows.met
    reward[lost] = np.minimum(reward[lost], worst, dtype=float) + ever_after * worst
    if (best := _range_of_misses(rules)[1]) > 0:
        reward[rows.met & (rows.discount == 0) & ~rows.failed] += ever_after * best
    return reward


def as_parent(rows: Transitions, reached: Array, penalty: Array, subgoal_space: GoalSpace, cost: float) -> Transitions:
    """A missed subgoal becomes what the child achieved, or else costs and is final (Levy et al., arXiv:1712.00948)."""
    action, missed = rows.action.copy(), ~(reached | penalty)
    action[missed, : subgoal_space.size] = subgoal_space.project(rows.next_state[missed])  # a countdown is kept
    reward, discount = np.where(penalty, -cost, rows.reward), rows.discount * ~penalty
    return rows._replace(action=action, reward=reward, discount=discount, met=rows.met & ~penalty)


def _judged_by_task(
    achieved: Array, goal: Array, info: Array | None, task: Reward, space: GoalSpace
) -> tuple[Array, Array]:
    """(reward, met). The task knows nothing of gaps, so one that is open is paid like a middling miss."""
    size = space.plain.size
    reward = task(achieved[:, :size], space.desired(goal[:, :size]), info)
    met = reward == 0 if task.sparse and info is None else space.met(achieved, goal)
    if space.origins:
        closed = space.met(achieved, goal, ~space.task_mask)
        miss = sum(task.range_of_misses(space.plain)) / 2
        reward, met = np.where(closed, reward, np.minimum(reward, miss)), met & closed
    return reward, met


def _range_of_misses(rules: Rules) -> Range:
    if rules.task_reward:
        return rules.task_reward.range_of_misses(rules.space.plain)
    return (-1.0, -1.0) if rules.space.size else (0.0, 0.0)
