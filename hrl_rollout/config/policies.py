"""The policies that a config describes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hrl_rollout.config.models import Config, LevelSettings
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_space import GoalSpace
from hrl_rollout.core.policy import Exploration, Policy
from hrl_rollout.core.runtime.imports import find, find_class
from hrl_rollout.core.task import Task
from hrl_rollout.policies.registry import POLICIES
from hrl_rollout.rollout.policy_map import MappingFn, PolicyMap


def build_policies(config: Config, tasks: Mapping[str, Task]) -> dict[str, Policy]:
    """Every policy by its id, fitted to its task, with the same fresh weights on every rank."""
    policies: dict[str, Policy] = {}
    if config.multiagent:
        policies = {name: _build_policy(level, config) for name, level in config.policies.items()}
    else:
        child, task = None, next(iter(tasks.values()))
        for h_level, (name, level) in reversed(list(enumerate(config.policies.items()))):
            child = _build_policy(level, config, child, goal_space=_goal_space(config, h_level, task))
            policies = {name: child} | policies
    policy_map = PolicyMap(top_policies(config, policies), mapping_fn(config))
    policy_map.bind(tasks, np.random.default_rng([config.seed, Stream.WEIGHTS]))
    return policies


def top_policies(config: Config, policies: dict[str, Policy]) -> Policy | dict[str, Policy]:
    """What the top worker takes as its `policy`."""
    return policies if config.multiagent else next(iter(policies.values()))


def _goal_space(config: Config, h_level: int, task: Task) -> GoalSpace:
    goal, where = config.levels[h_level].goal, f"levels.{h_level}.goal"
    if goal.encoder:
        return goal.encoded(task, np.random.default_rng([config.seed, Stream.WEIGHTS, 1 + h_level, 1]), where)
    return goal.with_gaps(goal.resolve(task, where), config.env.effector, task, where)


def _build_policy(level: LevelSettings, config: Config, child: Policy | None = None, **more: Any) -> Policy:
    kind: type[Policy] = find_class(level.policy, Policy, POLICIES)
    if child and child.timed and not kind.sets_countdowns:
        raise UserError(f"A {level.policy} level sets no countdown for its timed child. Make the child actor-critic.")
    explorer = find_class(level.exploration, Exploration) if level.exploration else Exploration
    policy = kind(
        child,
        horizon=level.horizon,
        ends_on_arrival=level.ends_on_arrival,
        test_subgoal_perc=config.test_subgoal_perc if level.trained_by else 0.0,
        exploration=Exploration(0, 0) if level.frozen else explorer(level.noise_eps, level.random_eps),
        **more,
        **level.options,
    )
    policy.frozen, policy.gamma = level.frozen, level.learner.gamma if level.learner else None
    return policy


def mapping_fn(config: Config) -> MappingFn | None:
    if config.multiagent is None:
        return None
    mapping = config.multiagent.policy_mapping_fn
    if isinstance(mapping, str):
        function: MappingFn = find(mapping, "function")
        return function

    def look_up(agent: str) -> str:
        if str(agent) not in mapping:
            raise UserError(f"multiagent.policy_mapping_fn gives agent '{agent}' no policy. Add it.")
        return mapping[str(agent)]

    return look_up
