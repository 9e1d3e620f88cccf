"""From a user's `make_env` to the environment protocol."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gymnasium.vector import VectorEnv

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.adapter import describe, describe_spaces
from hrl_rollout.envs.contract.calls import no_exit
from hrl_rollout.envs.contract.entries import with_inputs_of
from hrl_rollout.envs.pools.copies import OneCopy, as_single
from hrl_rollout.envs.pools.instances import share_a_world
from hrl_rollout.envs.pools.multi_agent import MultiAgentPool
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.envs.pools.vector import VectorPool


class EnvContext(dict[str, Any]):
    """The `env_config`, and which of how many copies is being made."""

    def __init__(self, env_config: Mapping[str, Any], num_envs: int, vector_index: int) -> None:
        super().__init__(env_config)
        self.num_envs = num_envs
        self.vector_index = vector_index


def open_environment(
    make_env: Callable[..., Any] | Environment,
    num_envs: int,
    env_config: Mapping[str, Any] | None = None,
    validate_env: Callable[[Any, EnvContext], None] | None = None,
    trained_on: Task | None = None,
) -> Environment:
    """Call `make_env` once per slot, or just once if it returns a vector environment.

    It is given an `EnvContext` if there is an `env_config` or it requires an argument.
    """
    if isinstance(make_env, Environment):
        return make_env
    parameters = inspect.signature(make_env).parameters.values()
    if env_config is not None and not parameters:
        raise UserError("env_config is passed to make_env, which takes no argument. Give it one.")
    wants_context = env_config is not None or any(
        each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters
    )

    def make(index: int) -> Any:
        context = EnvContext(env_config or {}, num_envs, index)
        env = make_env(context) if wants_context else make_env()
        if validate_env:
            validate_env(env, context)
        return env

    with no_exit():
        first = make(0)
        envs: list[Any] = [first] if isinstance(first, VectorEnv) else [first, *map(make, range(1, num_envs))]
    pool = as_pool(envs, trained_on)
    if pool.reward and len(envs) > 1 and share_a_world(*envs[:2]):  # only a task with goals is ever tried out
        raise UserError(
            "The environment's instances share one world, in which each moves the others. Set rollout_batch_size=1."
        )
    return pool


def has_agents(env: Any) -> bool:
    """Whether it is PettingZoo's kind."""
    return hasattr(env, "possible_agents")


def as_pool(envs: Sequence[Any], trained_on: Task | None = None) -> Environment:
    """`trained_on` is the task of a policy that will act here, and that needs its inputs and its pace kept."""
    if has_agents(envs[0]):
        if trained_on and trained_on.action_repeat > 1:
            raise UserError(f"The policy repeats each action {trained_on.action_repeat} times, which needs one agent.")
        if trained_on and trained_on.history:
            raise UserError("The policy was trained with env.history, which needs one agent.")
        return MultiAgentPool(envs, trained_on)
    env = as_single(envs[0])
    unjudged = isinstance(env, OneCopy) and not env.has_wrapper_attr("compute_reward")  # a sampler can do without
    task, reward = (describe_spaces(env.observation_space, env.action_space), None) if unjudged else describe(env)
    described = _as_trained(task, trained_on) if trained_on else task, reward
    return VectorPool(env, described) if isinstance(env, OneCopy) else EnvPool(envs, described)


def _as_trained(task: Task, trained_on: Task) -> Task:
    task = with_inputs_of(trained_on, task)
    return task.model_copy(update=trained_on.model_dump(include={"action_repeat", "history", "success"}))
