"""The discount of a level whose config states none."""

import math

from hrl_rollout.core.policy import Policy

_STEPS_WITHOUT_LIMIT = 50  # for the default discount, where the environment declares no time limit


def usual_gamma(policy: Policy) -> float:
    if not policy.goal_space.size:
        return 0.99
    own_steps = (policy.task.episode_steps or _STEPS_WITHOUT_LIMIT) / policy.task.action_repeat
    # Children often finish early, so a parent's step is taken as half their horizons.
    own_steps /= math.prod((below.horizon or 1) / 2 for below in policy.levels()[1:])
    return 1 - 1 / (policy.horizon or max(own_steps, 10))
