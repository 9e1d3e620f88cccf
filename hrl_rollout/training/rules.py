"""From a level's settings to the rules that its rows are scored by."""

import math

from hrl_rollout.core.environment import Reward
from hrl_rollout.core.learner import LearnerSettings
from hrl_rollout.core.policy import Policy
from hrl_rollout.policies.discount import usual_gamma
from hrl_rollout.replay.scoring import Rules
from hrl_rollout.replay.semi_markov import SemiMarkov
from hrl_rollout.replay.settings import ReplaySettings
from hrl_rollout.replay.shaping import shaping_terms
from hrl_rollout.replay.terms import Costs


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
    gamma, own = usual_gamma(policy) if learner.gamma is None else learner.gamma, None if h_level else reward
    sparse = space.size and (own is None or own.sparse)
    listed = list(shaping_terms(replay, policy)) if sparse else []
    chooses = bool(child and policy.action_space.choices)  # among skills, so that there is no subgoal to correct
    if chooses:
        listed.append(SemiMarkov(gamma, bool(sparse)))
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
        subgoal_space=child.goal_space.plain if child and not chooses else None,
        child_horizon=child.horizon if child else None,
        longest_step=task.action_repeat * math.prod(below.horizon or 1 for below in policy.levels()[1:]),
    )
