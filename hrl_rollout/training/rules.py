"""From a level's settings to the rules that its rows are scored by."""

import math

from hrl_rollout.core.environment import Reward
from hrl_rollout.core.learner import LearnerSettings
from hrl_rollout.core.policy import Policy
from hrl_rollout.replay.scoring import Rules
from hrl_rollout.replay.settings import ReplaySettings
from hrl_rollout.replay.shaping import shaping_terms
from hrl_rollout.replay.terms import Costs

_STEPS_WITHOUT_LIMIT = 50  # for the default discount, where the environment declares no time limit


def level_rules(
    policy: Policy,
    h_level: int,
    learner: LearnerSettings,
    replay: ReplaySettings,
    reward: Reward | None,
    budgeted: bool = False,
) -> Rules:
    """`reward` is the task's. Only the top level's goals are paid by it, but its costs count at every level."""
    task, space, child = policy.task, policy.goal_space, policy.child_policy
    gamma, own = _usual_gamma(policy) if learner.gamma is None else learner.gamma, None if h_level else reward
    sparse = space.size and (own is None or own.sparse)
    listed = list(shaping_terms(replay, policy)) if sparse else []
    if budgeted or (reward and reward.needs_info):
        listed.append(Costs(own.cost_unit if own else 1.0, budgeted or bool(reward and reward.has_costs)))
    return Rules(
        space=space,
        gamma=gamma,
        ends_on_arrival=policy.stops_at_goal(h_level),
        value_bound=learner.value_bound or float(policy.horizon or 1 / max(1 - gamma, 1e-4)) if sparse else None,
        terms=(*listed, *(named.build() for named in replay.terms)),
        task_reward=own,
        tells_failure=bool(space.size or task.success_key),
        subgoal_space=child.goal_space.plain if child else None,
        child_horizon=child.horizon if child else None,
        longest_step=task.action_repeat * math.prod(below.horizon or 1 for below in policy.levels()[1:]),
    )


def _usual_gamma(policy: Policy) -> float:
    if not policy.goal_space.size:
        return 0.99
    own_steps = (policy.task.episode_steps or _STEPS_WITHOUT_LIMIT) / policy.task.action_repeat
    # Children often finish early, so a parent's step is taken as half their horizons.
    own_steps /= math.prod((below.horizon or 1) / 2 for below in policy.levels()[1:])
    return 1 - 1 / (policy.horizon or max(own_steps, 10))
