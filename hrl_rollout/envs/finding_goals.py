"""Makes an ordinary goal environment of one that keeps its goals elsewhere."""

from typing import Any, Literal

import gymnasium

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.envs.adapter import has_goals
from hrl_rollout.envs.viewed_goals import ViewedGoals


def with_goals(env: Any, goal: Literal["auto"] | GoalView | None) -> Any:
    """`goal` is the setting `env.goal`."""
    single = isinstance(env, gymnasium.Env)
    if isinstance(goal, GoalView):
        if not single or has_goals(env.observation_space):
            raise UserError("env.goal is for a single Gymnasium environment that has no goals of its own. Remove it.")
        return ViewedGoals(env, goal)
    if goal and single and env.has_wrapper_attr("known_goal") and (view := env.get_wrapper_attr("known_goal")):
        return ViewedGoals(env, view)
    return env
