"""From a config to policies and workers."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.imports import find, find_class
from hrl_rollout.core.policy import Exploration, Policy
from hrl_rollout.core.task import Task
from hrl_rollout.goals.curriculum import Curriculum
from hrl_rollout.goals.samplers import CURRICULA, as_curriculum
from hrl_rollout.policies.registry import POLICIES
from hrl_rollout.rollout.callbacks import Callbacks
from hrl_rollout.rollout.policy_map import MappingFn, PolicyMap
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.training.config import Config, LevelSettings


class Stream(IntEnum):
    """Independent streams of randomness, each seeded by [the run's seed, stream, ...]."""

    WEIGHTS = 1
    TRAIN = 2
    TEST = 3
    LEARN = 4
    EVALUATE = 5


def build_policies(config: Config, tasks: Mapping[str, Task]) -> dict[str, Policy]:
    """Every policy by its id, fitted to its task, with the same fresh weights on every rank."""
    policies: dict[str, Policy] = {}
    if config.multiagent:
        policies = {name: _build_policy(level, config) for name, level in config.policies.items()}
    else:
        child, task = None, next(iter(tasks.values()))
        for h_level, (name, level) in reversed(list(enumerate(config.policies.items()))):
            space = level.goal.resolve(task, f"levels.{h_level}.goal")
            child = _build_policy(level, config, child, goal_space=space)
            policies = {name: child} | policies
    policy_map = PolicyMap(top_policies(config, policies), _mapping_fn(config))
    policy_map.bind(tasks, np.random.default_rng([config.seed, Stream.WEIGHTS]))
    return policies


def top_policies(config: Config, policies: dict[str, Policy]) -> Policy | dict[str, Policy]:
    """What the top worker takes as its `policy`."""
    return policies if config.multiagent else next(iter(policies.values()))


def build_curriculum(config: Config) -> Curriculum | None:
    settings = config.curriculum
    if settings.name is None:
        return as_curriculum(config.curriculum_sampling, settings.units)
    curriculum: Curriculum = find_class(settings.name, Curriculum, CURRICULA)(settings.units, **settings.options)
    return curriculum


def build_worker(
    config: Config, env: Environment, policies: dict[str, Policy], seed: list[int], exploit: bool
) -> RolloutWorker:
    """A worker for training, or with `exploit` one that tests and remembers every episode."""
    return RolloutWorker(
        env,
        top_policies(config, policies),
        history_len=10**9 if exploit else config.history_len,
        exploit=exploit,
        use_target_net=config.use_target_net,
        compute_Q=config.compute_Q,
        curriculum=None if exploit else build_curriculum(config),
        callbacks=find_class(config.callbacks, Callbacks) if config.callbacks else None,
        policy_mapping_fn=_mapping_fn(config),
        seed=seed,
    )


def _build_policy(level: LevelSettings, config: Config, child: Policy | None = None, **more: Any) -> Policy:
    policy: Policy = find_class(level.policy, Policy, POLICIES)(
        child,
        horizon=level.horizon,
        ends_on_arrival=level.ends_on_arrival,
        test_subgoal_perc=config.test_subgoal_perc if level.learner and not level.frozen else 0.0,
        exploration=Exploration(0, 0) if level.frozen else Exploration(level.noise_eps, level.random_eps),
        **more,
        **level.options,
    )
    policy.frozen = level.frozen
    return policy


def _mapping_fn(config: Config) -> MappingFn | None:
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
