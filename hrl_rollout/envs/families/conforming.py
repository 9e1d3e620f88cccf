"""Makes an ordinary goal environment of one that keeps its goals in some other way."""

from typing import Any, Literal

import gymnasium
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.envs.contract.adapter import has_goals, wrappers
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.families.dict_goals import DictGoals, Kitchen
from hrl_rollout.envs.families.info_goals import UnseenGoal, with_goal_from_info
from hrl_rollout.envs.families.making import comes_from
from hrl_rollout.envs.families.ogbench import Repeatable
from hrl_rollout.envs.families.parking import Parking
from hrl_rollout.envs.families.viewed_goals import ViewedGoals


def conformed(env: Any, goal: Literal["auto"] | GoalView | None) -> Any:
    """`goal` is the setting `env.goal`."""
    single = isinstance(env, gymnasium.Env)
    if isinstance(goal, GoalView):
        if not single or has_goals(env.observation_space):
            raise UserError("env.goal is for a single Gymnasium environment that has no goals of its own. Remove it.")
        return ViewedGoals(env, goal)
    if goal is None or not single:
        return env
    if has_goals(env.observation_space):
        return _with_plain_goals(env)
    if bench := next((each for each in wrappers(env) if isinstance(each, Repeatable)), None):
        if bench.known_goal:
            return ViewedGoals(env, bench.known_goal)
        return UnseenGoal(env, "goal") if bench.fixed_tasks else env
    return with_goal_from_info(env)


def _with_plain_goals(env: GymEnv) -> GymEnv:
    space: Any = env.observation_space
    if isinstance(space["desired_goal"], spaces.Dict):
        return Kitchen(env) if comes_from(env, "gymnasium_robotics.envs.franka_kitchen.") else DictGoals(env)
    return Parking(env) if comes_from(env, "highway_env.envs.parking_env") else env
