"""From a config to the simulators that a run trains and tests in."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.config import checked
from hrl_rollout.config.models import Config
from hrl_rollout.core.environment import Environment
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.patience import abandonable
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv, no_exit
from hrl_rollout.envs.contract.entries import with_inputs_of
from hrl_rollout.envs.contract.trials import run_trial
from hrl_rollout.envs.pools.copies import OneCopy, as_single
from hrl_rollout.envs.pools.limit import TimeLimited
from hrl_rollout.envs.pools.opening import as_pool, has_agents
from hrl_rollout.rollout.policy_map import NO_MULTI_AGENT_HIERARCHY
from hrl_rollout.rollout.worker import MAX_EPISODE_LENGTH
from hrl_rollout.runs.conditions import require_fit, scaled
from hrl_rollout.training.placement import Placement, Share, VectorPlacement, stay_in_process
from hrl_rollout.training.vetting import vetted, with_reward_told

_SHORTEST_LIMIT = 1000  # steps, for an episode of an environment that declares no limit
_TRIAL_STEPS = 5000, 20_000  # at least and at most, to see whether such an episode ends
_STARTING_S = 20.0


class Simulators(NamedTuple):
    train: Environment
    test: Environment | None
    note: str | None = None
    """What a user would not expect of them."""


@abandonable(_STARTING_S)
@no_exit()
def open_simulators(
    config: Config,
    stored: Mapping[str, Task] | None = None,
    *,
    testing: bool = False,
    like: Task | None = None,
    share: Share | None = None,
) -> Simulators:
    """One rank's simulators, and with `testing` as many again. A new run's environment is checked.

    A run that has `stored` its tasks keeps them, whatever measuring would find today. One whose top level starts from
    another's sees the entries of an observation that its task, `like`, did.
    """
    trained_on = next(iter(stored.values())) if stored else like
    settings = config.env.as_trained(trained_on) if trained_on else config.env
    first, checkup = checked.take(settings) or (as_single(settings.make()), None)
    if has_agents(first):
        stay_in_process(config, "Workers cannot run an environment of several agents.")
        firsts = [first, settings.make()] if testing else [first]
        pools = [_pool_of_agents(config, env, trained_on) for env in firsts]
        for agent in pools[0].tasks.keys() & (stored := stored or {}):
            require_fit(stored[agent], pools[0].tasks[agent], 1)
        return Simulators(pools[0], pools[1] if testing else None)
    kind = VectorPlacement if isinstance(first, OneCopy) else Placement
    placement = kind(config, settings.as_found(first), first, share or Share())
    with placement.starting():
        checkup = None if stored else vetted(first, config, checkup)
        own = placement.instances(1 + testing)
        measured = checkup if own.envs[0] is first else None  # or that instance is closed, and its reward with it
        found, reward = (measured.task, measured.reward) if measured else describe(own.envs[0])
        if stored:
            task = next(iter(stored.values()))
            require_fit(task, with_inputs_of(task, found), settings.action_scale)
        else:
            task = checkup.task if checkup else found
            task = with_inputs_of(like, task) if like else task
            task = with_reward_told(adjust_task(task, config), reward, config)
        limit = _time_limit(own.envs[0], found, config)
        opened, note = placement.pools(own, (task, reward), 1 + testing)
    pools = [_limited(pool, limit) for pool in opened]
    return Simulators(pools[0], pools[1] if testing else None, note)


def adjust_task(task: Task, config: Config) -> Task:
    """The task with the config's say in it."""
    if not config.levels:
        _refuse_adjustments(config)
        return task
    env, actions = config.env, scaled(task.actions, config.env.action_scale)
    changes = {"actions": actions, "action_repeat": env.action_repeat, "success": env.success or task.success}
    changes["history"] = env.history
    task = task.hiding(env.privileged)
    return task.model_copy(update=changes | {"goal_space": config.levels[0].goal.resolve(task, "levels.0.goal")})


def _pool_of_agents(config: Config, first: Any, trained_on: Task | None) -> Environment:
    if len(config.levels) > 1:
        raise UserError(NO_MULTI_AGENT_HIERARCHY)
    pool = as_pool([first, *(config.env.make() for _ in range(config.rollout_batch_size - 1))], trained_on)
    _refuse_adjustments(config)
    return _limited(pool, _time_limit(None, next(iter(pool.tasks.values())), config))


def _refuse_adjustments(config: Config) -> None:
    if (config.env.action_repeat, config.env.action_scale, config.env.history, config.env.success) != (1, 1, 0, None):
        raise UserError("env.action_repeat, action_scale, history and success work for one agent only.")
    if config.env.privileged:
        raise UserError("env.privileged works for one agent only.")


def _time_limit(env: GymEnv | None, task: Task, config: Config) -> int | None:
    """Where the task declares none: generous if its episodes end by themselves, and else short enough to learn from."""
    if task.episode_steps and task.episode_steps <= MAX_EPISODE_LENGTH:
        return None
    share = int(np.clip(config.total_steps // config.rollout_batch_size, _SHORTEST_LIMIT, MAX_EPISODE_LENGTH))
    if env is None or task.episode_steps:
        return share
    trial = run_trial(env, task, None, 0, int(np.clip(share, *_TRIAL_STEPS)))
    return max(share, len(trial.outcomes)) if trial.ended or trial.diverged else _SHORTEST_LIMIT


def _limited(pool: Environment, limit: int | None) -> Environment:
    return TimeLimited(pool, limit) if limit else pool
